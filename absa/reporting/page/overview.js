// The first page: what to fix, what changed, and who stands out.

// Ratings, years and sizes read best in their own order; other groups with the largest first.
function inGroupOrder(facet, groups, size) {
  const isNumeric = facet.values.length <= 12 && facet.values.every((value) => /^(-?[\d.]+)?$/.test(value));
  return groups.sort((a, b) => (isNumeric ? facet.values[a.code] - facet.values[b.code] : size(b) - size(a)));
}

function summary(all) {
  const hits = (topic, polarity) => all.hits[keyOf(topic, polarity)];
  const leaders = (polarity, own) => joined(own.slice(0, 3).map((topic) =>
    [html("b", {}, topicLink(topic, polarity)), ` (${percent(hits(topic, polarity), all.reviews)})`]), ", ", " and ");
  const [complaints, praise] = [COMPLAINT, PRAISE].map((polarity) => ranked(all, polarity));
  const said = complaints.length ? givenReasons(all, keyOf(complaints[0], COMPLAINT), false).filter(({ key, isVague }) => !isVague && all.hits[key] > 1) : [];
  const costly = ranked(all, COMPLAINT, true).find((topic) => topics[topic].cost?.[2] < 0);
  const [changes, standouts] = [data.changes, data.standouts].map(relevant);
  const sentences = [
    ["Of ", html("b", { id: "total" }, number(all.reviews)), all.reviews === 1 ? " review, " : " reviews, ",
      `${percent(hits(ANY, COMPLAINT), all.reviews)} complain about something and ${percent(hits(ANY, PRAISE), all.reviews)} praise something.`],
    complaints.length && ["Most complaints are about ", leaders(COMPLAINT, complaints), ". ",
      said.length && `On ${topics[complaints[0]].name}, they say ${new Intl.ListFormat("en-GB").format(said.slice(0, 3).map(({ name }) => `\u201c${name}\u201d`))}.`],
    costly !== undefined && ["The most lost stars go with ", html("b", {}, topicLink(costly, COMPLAINT)),
      `: its ${counted(hits(costly, COMPLAINT), "complaint")} come with ${(-topics[costly].cost[0]).toFixed(1)} stars less each.`],
    hasCourse && (changes.length ? changes.slice(0, 3).map((one) => [changeSentence(one), ". "])
      : `${isFiltered() ? "Over all reviews, no" : "No"} complaint changed by more than chance.`),
    standouts.length && [standoutSentence(standouts[0]), "."],
    praise.length && ["Most praise is for ", leaders(PRAISE, praise), "."],
  ];
  return html("section", { id: "summary" }, sentences.map((sentence) => sentence && html("p", {}, sentence)));
}

function ranking(all, polarity, first) {
  const byStars = isRated && polarity === COMPLAINT;
  const hits = (topic) => all.hits[keyOf(topic, polarity)];
  const rows = ranked(all, polarity, byStars);
  const size = (topic) => (!byStars ? hits(topic) : topics[topic].cost ? Math.max(0, -starsOf(all, topic)) : 0);
  const longest = Math.max(...rows.map(size)) || 1;
  const item = (topic) => html("li", {}, topicLink(topic, polarity),
    html("span", { class: "track" }, size(topic) && html("span", { class: `bar ${POLARITIES[polarity]}`, style: `width:${(100 * size(topic)) / longest}%` })),
    html("span", { class: "number" }, counted(hits(topic), "review"), html("small", {}, ` (${percent(hits(topic), all.reviews)})`)),
    byStars && html("span", { class: "number stars" }, topics[topic].cost
      ? [costWords(topic), ", ", html("b", {}, signed(starsOf(all, topic), 0)), " in all"] : html("small", {}, "no estimate of its stars")),
    reasonList(all, topic, polarity, 5, hits(topic) > 5 ? 2 : 1));
  const list = html("ol", { class: `ranking ${byStars ? "rated" : ""}` });

  const apart = [...topics.keys()].filter((topic) => topics[topic].role && hits(topic)).map((topic) => {
    const terms = topics[topic].role === "whole" ? [] : givenReasons(all, keyOf(topic, polarity), true).slice(0, 5);
    const meaning = topics[topic].role === "whole" ? "on the product as a whole" : terms.map(({ name }) => name).join(", ");
    return [topicLink(topic, polarity), meaning && ` (${meaning})`, `, ${counted(hits(topic), "review")}`];
  });
  return [
    byStars && rows.length && note("Ranked by the stars that go with each complaint in all. The stars of one allow for a review's other complaints, ",
      `and have a 95% interval${isFiltered() ? "; they come from all reviews" : ""}. This is an association: a fix may not win them back.`),
    list, growing(list, rows, item, first),
    !rows.length && !apart.length && note("None in these reviews."),
    apart.length && note("Outside the ranking: ", joined(apart, "; "), "."),
  ];
}

function whatChanged() {
  if (!hasCourse) return null;
  const changes = relevant(data.changes);
  const mix = data.facets.map(({ name }) => name).filter((name) => name !== data.rating);
  const item = (one) => html("li", {}, html("p", {}, changeSentence(one), gap(one), "."),
    chart(keyOf(one.topic, COMPLAINT), COMPLAINT, one.group ? groupOf(one).chosen : view.chosen, one.since));
  const list = html("ul", { class: "charts" });
  return section("changes", "What changed",
    note(changes.length ? "These changes are larger than chance, " : `No complaint changed by more than chance${isFiltered() ? " over all reviews" : ""}, `,
      "allowing for the number of topics", mix.length && ` and for the mix of ${mix.join(" and ")}`, ". ", chartNote()),
    list, growing(list, changes, item, 4),
    !changes.slice(0, 4).some((one) => one.topic === ANY) &&
      [html("h3", {}, "Reviews with any complaint"), chart(keyOf(ANY, COMPLAINT), COMPLAINT, view.chosen)]);
}

function standingOut() {
  if (!data.facets.length) return null;
  const found = relevant(data.standouts);
  const list = html("ul", {});
  return section("standouts", "Groups that stand out",
    note(found.length ? "By more than chance" : "None, by more than chance", ", allowing for the number of groups and topics", hasCourse && " and for time", "."),
    list, growing(list, found, (one) => html("li", {}, standoutSentence(one), gap(one), "."), 8));
}

function breakdown(facet, at) {
  if (view.chosen[at] >= 0) return null;
  const groups = inGroupOrder(facet, grouped(view.chosen, facet, 0, FIRST_REASON), (group) => group.reviews);
  const leaders = (group, polarity) => joined(ranked(group, polarity).slice(0, 2).map((topic) =>
    [topicLink(topic, polarity, choosing(at, group.code)), html("small", {}, `\u00a0${number(group.hits[keyOf(topic, polarity)])}`)]), ", ");
  const cellsOf = (group) => [
    link(label(facet, group.code), () => go(choosing(at, group.code))), number(group.reviews),
    ...[COMPLAINT, PRAISE].map((polarity) => share(group.hits[keyOf(ANY, polarity)], group.reviews)),
    leaders(group, COMPLAINT), leaders(group, PRAISE),
  ];
  const headings = [` ${facet.name}`, "#Reviews", "#With a complaint", "#With praise", " Most complained about", " Most praised"];
  return section(`by-${at}`, `By ${facet.name}`, table(headings, groups, cellsOf, 12));
}

function appendices(all) {
  const mentioned = [...topics.keys()].filter((topic) => all.mentions[topic]).sort((a, b) => all.mentions[b] - all.mentions[a]);
  const countsOf = (topic) => {
    const hits = [...all.hits.subarray(keyOf(topic, 0), keyOf(topic + 1, 0))];
    return [topicLink(topic, hits.lastIndexOf(Math.max(...hits))), ...[all.mentions[topic], ...hits].map(number)];
  };
  const spellings = (own) => own.map(([text, count, why]) => `${text} (${number(count)}${why && `, ${why}`})`).join(", ");
  return [
    html("details", { id: "topics" }, html("summary", {}, "All topics"),
      table([" Topic", "#Mentioning", "#Praising", "#No clear opinion", "#Complaining"], mentioned, countsOf, 50)),
    html("details", { id: "merged" }, html("summary", {}, "Terms that are counted together"),
      note("The commonest, with their mentions in all reviews. To part, join or drop terms, give absa report a --terms file."),
      table([" Aspect", " Terms"], data.terms, ([name, own]) => [name, spellings(own)], 50)),
  ];
}

const overview = (all) => [
  summary(all), section("complaining", "What to fix", ranking(all, COMPLAINT, 8)), whatChanged(), standingOut(),
  section("praising", "What they praise", ranking(all, PRAISE, 5)), data.facets.map(breakdown), appendices(all),
];
