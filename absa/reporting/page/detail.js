// One topic: its course, its reasons, its quotes and its groups.

function quoteItem(quote) {
  const { text, spans, cell, row, id, stars } = quote;
  const letters = [...text];
  const cuts = [...new Set([0, ...spans, letters.length])].sort((a, b) => a - b);
  const parts = cuts.slice(1).map((end, at) => {
    const words = letters.slice(cuts[at], end).join("");
    const [isPhrase, isAspect] = [0, 2].map((side) => spans[side] < end && end <= spans[side + 1]);
    return isPhrase || isAspect ? html("mark", { class: isPhrase || !spans[1] ? "" : "aspect" }, words) : words;
  });
  const facts = [
    `${data.hasRows ? "Row" : "Review"} ${row}${data.file && ` of ${data.file}`}`,
    id && id !== String(row) && `ID: ${id}`,
    data.facets.map((facet, at) => facet.name !== data.rating && named(at, facet.codes[cell])),
    stars !== null && `${data.rating}: ${stars}`,
    time && data.dates.values[data.dates.codes[cell]],
  ];
  const [opener, menus] = marking(quote);
  return html("li", {}, html("q", {}, parts), html("small", {}, nodes(facts).join(" · "), " ", opener), menus);
}

function quoteList(all, key, polarityKey) {
  const isChosen = (cell) => facets.every((facet, at) => [-1, facet.codes[cell]].includes(view.chosen[at]));
  const own = quotes.filter((quote) => quote.key === polarityKey && [quote.key, quote.phrase, quote.aspect].includes(key) && isChosen(quote.cell));
  const each = [...Map.groupBy(own, (quote) => quote.row).values()].map(([first]) => first);
  const list = html("ul", { id: "quotes" });
  const isSample = each.length < all.hits[key];
  return [
    note(isSample ? `This page holds a sample: ${number(each.length)} of these ${number(all.hits[key])} quotes, drawn by lot.`
      : each.length ? "A quote from each review, in an order drawn by lot." : "None in these reviews."),
    list, growing(list, each, quoteItem, 8),
  ];
}

function trend(key) {
  if (!hasCourse) return null;
  const isTested = view.polarity === COMPLAINT && !view.reason && topics[view.topic].role !== "whole";
  const found = isTested ? relevant(data.changes).filter((one) => one.topic === view.topic) : [];
  const steady = `${isFiltered() ? "Over all reviews, these" : "These"} complaints did not rise or fall by more than chance.`;
  return [
    isTested && html("p", { id: "trend" }, found.length ? found.map((one) => [changeSentence(one), gap(one), ". "]) : steady),
    chart(key, view.polarity, view.chosen, found[0]?.since), note(chartNote()),
  ];
}

function groupsOf(key, facet, at) {
  if (view.chosen[at] >= 0) return null;
  const groups = inGroupOrder(facet, grouped(view.chosen, facet, key, key + 1).filter((group) => group.hits[0]), (group) => group.hits[0]);
  const cellsOf = (group) => [
    link(label(facet, group.code), () => go(choosing(at, group.code))), number(group.reviews), share(group.hits[0], group.reviews),
  ];
  return groups.length && section(`by-${at}`, `By ${facet.name}`, table([` ${facet.name}`, "#Reviews", `#${NOUNS[view.polarity]}`], groups, cellsOf, 12));
}

function detail(all) {
  const { topic, polarity, reason } = view;
  const key = reason?.key ?? keyOf(topic, polarity);
  const tab = (own) => button(`${NOUNS[own]} (${number(all.hits[keyOf(topic, own)])})`,
    () => go({ polarity: own, reason: undefined }), { id: `tab-${own}`, "aria-pressed": own === polarity });
  return html("div", { id: "detail" },
    button("\u2190 All topics", () => go({ topic: undefined }), { id: "back" }),
    html("h2", { id: "topic", tabindex: -1 }, topics[topic].name, reason && `: ${reason.name}`),
    note(`The topic is in ${number(all.mentions[topic])} of ${counted(all.reviews, "review")}, and `,
      `${percent(all.hits[keyOf(topic, COMPLAINT)], all.mentions[topic])} of those complain. `,
      topics[topic].cost && ["Such complaints go with ", costWords(topic), "."]),
    html("div", { class: "tabs" }, [COMPLAINT, PRAISE, NEUTRAL].map(tab)),
    trend(key), reasonList(all, topic, polarity, 15, all.hits[keyOf(topic, polarity)] > 30 ? 2 : 1),
    section("quoted", "Quotes", quoteList(all, key, keyOf(topic, polarity))),
    data.facets.map((facet, at) => groupsOf(key, facet, at)));
}
