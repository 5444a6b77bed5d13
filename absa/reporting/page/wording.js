// Numbers and findings in words.

const number = (value) => value.toLocaleString("en");
const percent = (part, whole = 1) =>
  part && part < whole / 100 ? "<1%" : `${Math.round((100 * part) / (whole || 1))}%`;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const signed = (value, digits) => value.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: digits, maximumFractionDigits: digits }).replace("-", "\u2212");
const share = (part, whole) => [number(part), html("small", {}, ` (${percent(part, whole)})`)];
const facetName = (facet) => (facet === time ? time.name[0].toUpperCase() + time.name.slice(1) : facet.name);
const label = (facet, code) => facet.values[code] || "(blank)";
const named = (at, code) => `${facetName(facets[at])}: ${label(facets[at], code)}`;
const periodName = (code) => `${time.name === "week" ? "the week of " : ""}${time.values[code]}`;
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

// Small shares get a decimal, so that a change never reads "from 1% to 1%".
function shares(one) {
  const digits = Math.abs(one.share - one.usual) < 0.03 ? 1 : 0;
  return [one.usual, one.share].map((value) => `${(100 * value).toFixed(digits)}%`);
}
const gap = (one) =>
  html("small", {}, ` (${[-1, 1].map((side) => signed(100 * (one.share - one.usual + side * one.margin), 1)).join(" to ")} points)`);
const groupName = ({ group: [at, code] }) => [html("b", {}, label(facets[at], code)), ` (${facets[at].name})`];
const groupOf = (one) => (one.group ? choosing(...one.group) : {});
const complaintsAbout = (one) =>
  one.topic === ANY ? "" : [" about ", html("b", {}, topicLink(one.topic, COMPLAINT, groupOf(one)))];

function changeSentence(one) {
  const [before, after] = shares(one);
  const verb = html("b", { class: one.share > one.usual ? "complaining" : "praising" }, one.share > one.usual ? "rose" : "fell");
  return [
    one.group ? ["In ", groupName(one), ", complaints"] : isFiltered() ? "Over all reviews, complaints" : "Complaints",
    one.topic === ANY ? " of any kind" : complaintsAbout(one),
    " ", verb, ` from ${before} of reviews to ${after} since ${periodName(one.since)}`,
  ];
}

function standoutSentence(one) {
  const [elsewhere, here] = shares(one);
  return [groupName(one), " has more complaints", complaintsAbout(one), `: ${here} of its reviews, against ${elsewhere} elsewhere`];
}

// Those that bear on the chosen groups. The tests ran once, on all reviews.
const hasGroup = () => data.facets.some((_, at) => view.chosen[at] >= 0);
const relevant = (findings) => findings.filter(({ group }) => !group || !hasGroup() || view.chosen[group[0]] === group[1]);
const hasCourse = time?.steps.length > 1;

function costWords(topic) {
  const [stars, low, high] = topics[topic].cost;
  return [`${signed(stars, 1)} stars each`, html("small", {}, ` (${signed(low, 1)} to ${signed(high, 1)})`)];
}

// A topic's commonest phrases and aspects. On the first page, one that a single review gives is no theme.
function reasonList(all, topic, polarity, most, least) {
  const key = keyOf(topic, polarity);
  const part = (isAspect, heading) => {
    const own = givenReasons(all, key, isAspect).filter((one, at) => one === view.reason || (at < most && all.hits[one.key] >= least));
    const item = (reason, at) => [html("span", { class: "reason" },
      link(reason.name, () => go({ topic, polarity, reason: reason === view.reason ? undefined : reason }),
        view.topic === undefined ? {} : { id: `reason-${reason.key}`, "aria-pressed": reason === view.reason }),
      html("small", {}, `\u00a0${number(all.hits[reason.key])}`), at < own.length - 1 && ","), " "];
    return own.length && html("span", {}, html("small", {}, heading), own.map(item));
  };
  return html("p", { class: "reasons" }, part(false, "They say: "), part(true, "About: "));
}
