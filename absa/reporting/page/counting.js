// Counting reviews, by adding up cells: the reviews that no menu can tell apart. keys.py numbers what is counted.

const data = JSON.parse(byId("data").textContent);
const { topics, time } = data;
const POLARITIES = ["praising", "neutral", "complaining"];
const [PRAISE, NEUTRAL, COMPLAINT] = POLARITIES.keys();
const ANY = topics.length;
const keyOf = (topic, polarity) => 3 * topic + polarity;
const topicOf = (key) => Math.floor(key / 3);
const FIRST_REASON = keyOf(ANY + 1, 0);
const reasons = data.reasons.map(([parent, isAspect, name, isVague], at) =>
  ({ key: FIRST_REASON + at, parent, isAspect, name, isVague }));
const reasonsOf = Map.groupBy(reasons, (reason) => reason.parent);

function unpacked([width, text]) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[width](bytes.buffer);
}
const [sizes, keys, keyHits, keyCounts, leftOut] = [data.sizes, data.keys, data.hits, data.keyCounts, data.leftOut].map(unpacked);
// Each has a code for each cell. That of an undated one is one past the last period's.
const facets = [...data.facets, ...(time ? [time] : [])];
for (const facet of [...facets, ...(time ? [data.dates] : [])]) facet.codes = unpacked(facet.codes);
if (time?.codes.includes(time.steps.length)) time.values.push("(undated)");

// Calls `visit` with each cell that has the chosen codes, and with the range of its keys.
function eachChosen(chosen, visit, withLeftOut = false) {
  const tests = facets.flatMap((facet, at) => (chosen[at] < 0 ? [] : [[facet.codes, chosen[at]]]));
  for (let cell = 0, end = 0; cell < sizes.length; cell++) {
    end += keyCounts[cell];
    if (leftOut[cell] && !withLeftOut) continue;
    if (tests.every(([codes, code]) => codes[cell] === code)) visit(cell, end - keyCounts[cell], end);
  }
}

// For each value of a facet: its chosen reviews, and how many have each key from `first` to before `last`.
function grouped(chosen, facet, first, last) {
  const groups = [];
  eachChosen(chosen, (cell, start, end) => {
    const code = facet?.codes[cell] ?? 0;
    const group = (groups[code] ??= { code, reviews: 0, hits: new Int32Array(last - first) });
    group.reviews += sizes[cell];
    for (let at = start; at < end && keys[at] < last; at++) if (keys[at] >= first) group.hits[keys[at] - first] += keyHits[at];
  });
  return groups.filter(Boolean);
}

// The same for all the chosen reviews and all keys, the last of which count the mentions of each topic.
function totals(chosen) {
  const count = FIRST_REASON + reasons.length + topics.length;
  const [all = { reviews: 0, hits: new Int32Array(count) }] = grouped(chosen, null, 0, count);
  return { ...all, mentions: all.hits.subarray(count - topics.length) };
}

// Wilson's 95% interval of a share.
function interval(hits, reviews) {
  const z = 1.96;
  const reach = z * Math.sqrt((hits * (reviews - hits)) / reviews + (z * z) / 4);
  return [-reach, reach].map((side) => (hits + (z * z) / 2 + side) / (reviews + z * z));
}

const starsOf = (group, topic) => topics[topic].cost[0] * group.hits[keyOf(topic, COMPLAINT)];
const isRated = topics.some((topic) => topic.cost);

// Topics that name something to fix or to keep. Complaints go by their stars where those are known.
function ranked(group, polarity, byStars = false) {
  const hits = (topic) => group.hits[keyOf(topic, polarity)];
  const lost = (topic) => (!byStars ? 0 : topics[topic].cost ? starsOf(group, topic) : Number.MAX_VALUE);
  return [...topics.keys()]
    .filter((topic) => !topics[topic].role && hits(topic))
    .sort((a, b) => lost(a) - lost(b) || hits(b) - hits(a));
}

const givenReasons = (all, key, isAspect) =>
  (reasonsOf.get(key) ?? [])
    .filter((reason) => reason.isAspect === isAspect && all.hits[reason.key])
    .sort((a, b) => all.hits[b.key] - all.hits[a.key]);
