// What is shown lives in the address, by names. So a link, a reload and Back all give the same view.

let view; // chosen: a code or -1 for each facet; and topic, polarity and reason, where quotes are open
let drawnAddress;
const parameter = (facet) => (facet === time ? "period" : `by.${facet.name}`);
const reasonParameter = (reason) => (reason.isAspect ? "aspect" : "phrase");

function readView() {
  const given = new URLSearchParams(location.hash.slice(1));
  const chosen = facets.map((facet) => facet.values.indexOf(given.get(parameter(facet))));
  const topic = topics.findIndex(({ name }) => name === given.get("topic"));
  if (topic < 0) return { chosen };
  const polarity = (POLARITIES.indexOf(given.get("show")) + 3) % 3; // complaints, if it is not given
  const reason = reasonsOf.get(keyOf(topic, polarity))?.find((one) => one.name === given.get(reasonParameter(one)));
  return { chosen, topic, polarity, reason };
}

// Steps within one topic's quotes replace each other, so that one Back closes them.
function go(changes) {
  const { chosen, topic, polarity, reason } = { ...view, ...changes };
  const pairs = facets.flatMap((facet, at) => (chosen[at] < 0 ? [] : [[parameter(facet), facet.values[chosen[at]]]]));
  if (topic !== undefined) pairs.push(["topic", topics[topic].name], ["show", POLARITIES[polarity]]);
  if (topic !== undefined && reason) pairs.push([reasonParameter(reason), reason.name]);
  const address = `${location.href.split("#")[0]}#${new URLSearchParams(pairs).toString() || "all"}`;
  if (topic !== undefined && topic === view.topic) location.replace(address);
  else location.assign(address);
  draw();
}

const choosing = (at, code) => ({ chosen: view.chosen.with(at, code) });
const isFiltered = () => view.chosen.some((code) => code >= 0);
const topicLink = (topic, polarity, changes = {}) =>
  link(topics[topic].name, () => go({ topic, polarity, reason: undefined, ...changes }));
