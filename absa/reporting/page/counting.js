// Counting reviews. All that is counted has a key: each polarity of each topic and of any topic, then each reason.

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
const [keys, keyCounts, leftOut] = [data.keys, data.keyCounts, data.leftOut].map(unpacked);
// Each has a code for each review. That of an undated review is one past the last period's.
const facets = [...data.facets, ...(time ? [time] : [])];
for (const facet of [...facets, ...(time ? [data.dates] : [])]) facet.codes = unpacked(facet.codes);
if (time?.codes.includes(time.steps.length)) time.values.push("(undated)");

// Calls `visit` with each review that has the chosen codes, and with the range of its keys.
function eachChosen(chosen, visit, withLeftOut = false) {
  const tests = facets.flatMap((facet, at) => (chosen[at] < 0 ? [] : [[facet.codes, chosen[at]]]));
  for (let review = 0, end = 0; review < keyCounts.length; review++) {
    end += keyCounts[review];
    if (leftOut[review] && !withLeftOut) continue;
    if (tests.every(([codes, code]) => codes[review] === code)) visit(review, end - keyCounts[review], end);
  }
}

// The chosen reviews: their number, and how many have each key and mention each topic.
function totals(chosen) {
  const all = { reviews: 0, hits: new Int32Array(FIRST_REASON + reasons.length), mentions: new Int32Array(ANY + 1) };
  eachChosen(chosen, (_, start, end) => {
    all.reviews++;
    for (let at = start; at < end; at++) {
      const key = keys[at];
      all.hits[key]++;
      if (key < FIRST_REASON && (at === start || topicOf(keys[at - 1]) !== topicOf(key))) all.mentions[topicOf(key)]++;
    }
  });
  return all;
}

// The same for each value of a facet that has any reviews, but only for the keys from `first` to before `last`.
function grouped(chosen, facet, first, last) {
  const groups = [];
  eachChosen(chosen, (review, start, end) => {
    const code = facet.codes[review];
    const group = (groups[code] ??= { code, reviews: 0, hits: new Int32Array(last - first) });
    group.reviews++;
    for (let at = start; at < end && keys[at] < last; at++) if (keys[at] >= first) group.hits[keys[at] - first]++;
  });
  return groups.filter(Boolean);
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
