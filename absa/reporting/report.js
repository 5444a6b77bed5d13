"use strict";
// Users' text reaches the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const { facets, cells, counts, topics } = data;
const POLARITIES = ["praising", "neutral", "complaining"];
const COUNTS = ["mentioning", ...POLARITIES];
const NOUNS = { praising: "Praise", neutral: "No clear opinion", complaining: "Complaints" };
const FEW = 5; // reviews; a share of fewer is drawn hollow, and off the line
const monthAt = facets.findIndex((facet) => facet.isMonth);
const chosen = facets.map(() => -1);

const number = (value) => value.toLocaleString("en");
const percent = (part, whole) => (part && part < whole / 100 ? "<1%" : `${Math.round((100 * part) / (whole || 1))}%`);
const reviews = (count) => `${number(count)} review${count === 1 ? "" : "s"}`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const link = (text, onclick) => html("button", { class: "link", onclick }, text);
const note = (...text) => html("p", { class: "note" }, text);
const show = (node, ...children) => node.replaceChildren(...children.flat(Infinity).filter(Boolean));

function monthName(month) {
  return new Date(`${month}-15`).toLocaleDateString("en", { month: "short", year: "numeric" });
}
function label(at, code) {
  const value = facets[at].values[code];
  if (at === monthAt) return value ? monthName(value) : "(undated)";
  return value || "(blank)";
}

// ---- Counting

const zeros = () => ({ reviews: 0, mentioning: 0, praising: 0, neutral: 0, complaining: 0 });
const isChosen = (cell, except) => chosen.every((code, at) => code < 0 || at === except || cell[at] === code);
function add(sums, row, from) {
  COUNTS.forEach((name, offset) => (sums[name] += row[from + offset]));
}

// The chosen reviews by their value of one facet (-1: all together): their counts, and each topic's.
function tally(at, except = -1) {
  const groups = new Map();
  const groupOfCell = cells.map((cell) => {
    if (!isChosen(cell, except)) return null;
    const code = at < 0 ? 0 : cell[at];
    if (!groups.has(code)) groups.set(code, { code, ...zeros(), topics: new Map() });
    const group = groups.get(code);
    group.reviews += cell[facets.length];
    add(group, cell, facets.length + 1);
    return group;
  });
  for (const row of counts) {
    const own = groupOfCell[row[0]]?.topics;
    if (!own) continue;
    if (!own.has(row[1])) own.set(row[1], { topic: row[1], ...zeros() });
    add(own.get(row[1]), row, 2);
  }
  return [...groups.values()];
}
const ranked = (group, by) =>
  [...group.topics.values()].filter((sums) => sums[by]).sort((a, b) => b[by] - a[by] || a.topic - b.topic);
const sumsOf = (group, topic) => (topic === undefined ? group : (group.topics.get(topic) ?? zeros()));

// ---- Parts of the page

// The first items, and a button that adds more.
function growing(container, items, draw, first) {
  let shown = 0;
  const more = html("button", { class: "plain more", onclick: () => grow(100) });
  function grow(count) {
    container.append(...items.slice(shown, shown + count).map(draw));
    shown += count;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  grow(first);
  return more;
}

// A heading that starts with # is that of numbers.
function table(headings, items, cellsOf, first) {
  const cell = (tag) => (content, at) => html(tag, headings[at][0] === "#" ? { class: "number" } : {}, content);
  const body = html("tbody", {});
  const more = growing(body, items, (item) => html("tr", {}, cellsOf(item).map(cell("td"))), first);
  const head = html("thead", {}, html("tr", {}, headings.map((text) => text.slice(1)).map(cell("th"))));
  return [html("div", { class: "scroll" }, html("table", {}, head, body)), more];
}
const share = (part, whole) => [number(part), html("small", {}, ` (${percent(part, whole)})`)];
const topicLink = (topic, polarity) => link(topics[topic].name, () => openTopic(topic, polarity));

function topList(all, polarity, heading) {
  const rows = ranked(all, polarity);
  const longest = Math.max(...["praising", "complaining"].map((by) => ranked(all, by)[0]?.[by] ?? 0));
  const cellsOf = (sums) => [
    topicLink(sums.topic, polarity),
    html("span", { class: `bar ${polarity}`, style: `width:${(100 * sums[polarity]) / longest}%` }),
    share(sums[polarity], all.reviews),
    `${percent(sums[polarity], sums.mentioning)} of ${number(sums.mentioning)}`,
  ];
  const headings = [" Topic", " ", `#Of ${reviews(all.reviews)}`, "#Of those on the topic"];
  const content = rows.length ? table(headings, rows, cellsOf, 10) : note("None in these reviews.");
  return html("section", { id: polarity }, html("h2", { class: polarity }, heading), content);
}

function monthChart(topic) {
  if (monthAt < 0) return null;
  const months = tally(monthAt, monthAt).filter((group) => facets[monthAt].values[group.code]);
  if (!months.length) return null;
  for (const group of months) {
    const [year, month] = facets[monthAt].values[group.code].split("-").map(Number);
    group.time = 12 * year + month - 1;
  }
  months.sort((a, b) => a.time - b.time);
  const [first, span] = [months[0].time, months.at(-1).time - months[0].time + 1];
  const shareOf = (group, polarity) => sumsOf(group, topic)[polarity] / group.reviews;
  const solid = months.filter((group) => group.reviews >= FEW);
  const lines = ["praising", "complaining"];
  const peak = Math.max(...(solid.length ? solid : months).flatMap((group) => lines.map((by) => shareOf(group, by))));
  const top = [0.04, 0.08, 0.2, 0.4, 0.6, 0.8, 1].find((round) => round >= peak);
  const busiest = Math.max(...months.map((group) => group.reviews));
  const step = 1030 / span;
  const x = (time) => 60 + step * (time - first + 0.5);
  const y = (value) => 170 - 160 * Math.min(value / top, 1);
  const every = [1, 2, 3, 6, 12, 24, 60, 120, 600].find((count) => span / count <= 12);
  const ticks = Array.from({ length: span }, (_, at) => first + at).filter((time) => time % every === 0);
  const tip = (group) =>
    svg("title", {}, `${label(monthAt, group.code)}: ${reviews(group.reviews)}, `,
      lines.map((by) => `${number(sumsOf(group, topic)[by])} ${by}`).join(", "));
  const width = Math.min(40, 0.8 * step);
  const chart = svg("svg", { viewBox: "0 0 1100 245", role: "img", "aria-label": "Praise and complaints by month" },
    [0, 1, 2, 3, 4].map((quarter) => (quarter * top) / 4).map((value) => [
      svg("line", { class: "rule", x1: 60, x2: 1090, y1: y(value), y2: y(value) }),
      svg("text", { x: 52, y: y(value) + 4, "text-anchor": "end" }, percent(value, 1)),
    ]),
    svg("text", { x: 52, y: 220, "text-anchor": "end" }, "reviews"),
    months.map((group) => {
      const height = Math.max(1, (36 * group.reviews) / busiest);
      return svg("rect", { class: "volume", x: x(group.time) - width / 2, y: 222 - height, width, height }, tip(group));
    }),
    ticks.map((time) => svg("text", { x: x(time), y: 240, "text-anchor": "middle" },
      monthName(`${Math.floor(time / 12)}-${String((time % 12) + 1).padStart(2, "0")}`))),
    lines.map((by) => svg("g", { class: by },
      svg("path", { d: solid.map((group, at) =>
        `${solid[at - 1]?.time === group.time - 1 ? "L" : "M"}${x(group.time)} ${y(shareOf(group, by))}`).join("") }),
      months.map((group) => svg("circle",
        { class: group.reviews < FEW ? "few" : "", cx: x(group.time), cy: y(shareOf(group, by)), r: 3 }, tip(group))))));
  const legend = note("The share of each month's reviews with ", html("b", { class: "praising" }, "praise"), " and with ",
    html("b", { class: "complaining" }, "a complaint"), `. A hollow point has under ${FEW} reviews; the busiest month has ${number(busiest)}.`);
  return html("section", {}, html("h2", {}, "Over time"), legend, html("div", { class: "scroll" }, chart));
}

function breakdown(at, topic) {
  if (chosen[at] >= 0) return null;
  const groups = tally(at).filter((group) => topic === undefined || group.topics.has(topic));
  groups.sort((a, b) => (at === monthAt ? b.code - a.code : b.reviews - a.reviews));
  const leaders = (group, polarity) => ranked(group, polarity).slice(0, 2).map((sums, place) => [
    place ? ", " : "",
    link(topics[sums.topic].name, () => (choose(at, group.code), openTopic(sums.topic, polarity))),
    html("small", {}, ` ${number(sums[polarity])}`),
  ]);
  const cellsOf = (group) => [
    link(label(at, group.code), () => (choose(at, group.code), topic === undefined || openTopic(topic))),
    number(group.reviews),
    ...["praising", "complaining"].map((by) => share(sumsOf(group, topic)[by], group.reviews)),
    ...(topic === undefined ? [leaders(group, "praising"), leaders(group, "complaining")] : []),
  ];
  const headings = [` ${facets[at].name}`, "#Reviews", "#With praise", "#With a complaint"];
  if (topic === undefined) headings.push(" Most praised", " Most complained about");
  const name = at === monthAt ? "month" : facets[at].name;
  return html("section", { class: "breakdown" }, html("h2", {}, `By ${name}`), table(headings, groups, cellsOf, 12));
}

const spellings = (topic) =>
  topic.spellings.map(([text, count, reason]) => `${text} (${number(count)}${reason && `, ${reason}`})`).join(", ");

function appendices(all) {
  const countsOf = (sums) => [topicLink(sums.topic), ...COUNTS.map((name) => number(sums[name]))];
  const merged = topics.filter((topic) => topic.spellings.length > 1 || topic.spellings[0][2]);
  return [
    html("details", { id: "topics" }, html("summary", {}, "All topics"),
      table([" Topic", "#Mentioning", "#Praising", "#No clear opinion", "#Complaining"], ranked(all, "mentioning"), countsOf, 50)),
    html("details", { id: "merged" }, html("summary", {}, "Terms that are counted together"),
      note("With their mentions in all reviews. To part, join or drop terms, give absa report a --terms file."),
      table([" Topic", " Terms"], merged, (topic) => [topic.name, spellings(topic)], 50)),
  ];
}

// ---- The page, and a topic's quotes

const everything = () => tally(-1)[0] ?? { ...zeros(), topics: new Map() };
const choice = () => chosen.flatMap((code, at) => (code < 0 ? [] : `${facets[at].name}: ${label(at, code)}`));

function openTopic(topic, asked) {
  const all = everything();
  const sums = sumsOf(all, topic);
  const polarity = asked ?? POLARITIES.reduce((best, by) => (sums[by] > sums[best] ? by : best));
  const quotes = data.quotes.filter(
    ([cell, own, mood]) => own === topic && POLARITIES[mood] === polarity && isChosen(cells[cell]));
  const list = html("ul", {});
  const draw = ([cell, , , id, before, term, after]) =>
    html("li", {}, html("q", {}, before, html("mark", {}, term), after),
      html("small", {}, [`Row ${id}`, ...facets.map((_, at) => label(at, cells[cell][at]))].join(" · ")));
  const dialog = document.getElementById("detail");
  show(dialog,
    html("button", { class: "plain", onclick: () => dialog.close() }, "Close"),
    html("h2", { id: "topic" }, topics[topic].name),
    note([...choice(), `In ${number(sums.mentioning)} of ${reviews(all.reviews)}`].join(" · "),
      `. Terms, in all reviews: ${spellings(topics[topic])}.`),
    html("div", { class: "tabs" }, POLARITIES.map((by) =>
      html("button", { class: "plain", "aria-pressed": by === polarity, onclick: () => openTopic(topic, by) },
        `${NOUNS[by]} (${number(sums[by])})`))),
    quotes.length < sums[polarity] && note(`This page holds a sample: ${number(quotes.length)} of these quotes.`),
    list, growing(list, quotes, draw, 8),
    monthChart(topic), facets.map((facet, at) => !facet.isMonth && breakdown(at, topic)));
  if (!dialog.open) dialog.showModal();
}

function draw() {
  const all = everything();
  const figure = (by, text) =>
    html("div", {}, html("b", { class: by }, percent(all[by], all.reviews)), `${text}: ${reviews(all[by])}`);
  show(document.getElementById("main"),
    html("div", { class: "figures" },
      html("div", {}, html("b", { id: "total" }, number(all.reviews)), choice().join(" · ") || "reviews"),
      figure("praising", "praise something"), figure("complaining", "complain about something")),
    html("div", { class: "pair" }, topList(all, "praising", "Top praise"), topList(all, "complaining", "Top complaints")),
    monthChart(), facets.map((_, at) => breakdown(at)), appendices(all));
}

const selects = facets.map((facet, at) => {
  const options = facet.values.map((_, code) => html("option", { value: code }, label(at, code)));
  if (!facet.isMonth) options.sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
  const onchange = (event) => choose(at, Number(event.target.value));
  return html("select", { onchange }, html("option", { value: -1 }, "All"), options);
});
function choose(at, code) {
  chosen[at] = selects[at].value = code;
  draw();
  window.scrollTo(0, 0);
}

const dated = facets[monthAt]?.values.filter(Boolean) ?? [];
show(document.getElementById("filters"), selects.map((select, at) => html("label", {}, facets[at].name, " ", select)));
show(document.getElementById("scope"),
  dated.length && `Reviews from ${monthName(dated[0])} to ${monthName(dated.at(-1))}. `,
  data.blank && `Rows without text are left out: ${number(data.blank)}. `, "Click a topic to read its quotes.");
show(document.getElementById("limits"),
  data.allTopics > topics.length && `The page has the ${topics.length} most mentioned of ${number(data.allTopics)} topics.`);
draw();
