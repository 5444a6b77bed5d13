// Marking wrong quotes, and saving the marks as labelled records.

const LABELS = ["positive", "neutral", "negative"];
const NOUNS = ["Praise", "No clear opinion", "Complaints"];
const quotes = data.quotes.map(([cell, key, phrase, aspect, text, spans, row, id, stars, target]) =>
  ({ cell, key, phrase, aspect, text, spans, row, id, stars, target }));

// Each quote's polarity and topic, by its target. The browser keeps them over a reload, where it may.
const STORE = `absa marks ${location.pathname}`;
const marks = new Map();
try {
  const targets = new Set(quotes.map((quote) => quote.target));
  for (const [target, mark] of JSON.parse(localStorage.getItem(STORE)) ?? []) if (targets.has(target)) marks.set(target, mark);
} catch {}

function marksChanged() {
  try {
    if (marks.size) localStorage.setItem(STORE, JSON.stringify([...marks]));
    else localStorage.removeItem(STORE);
  } catch {}
  byId("marks").hidden = !marks.size;
  show(byId("marks"), `${counted(marks.size, "quote")} marked. `, button("Save corrections", saveMarks),
    html("small", {}, " Give the file to absa report --corrections, or to absa fit --from starter."));
}

function asRecord({ text, spans: [start, end, first, last], target }) {
  const { polarity, topic = null } = marks.get(target);
  const letters = [...text]; // offsets count code points
  const span = (name, from, to) => (from < to ? { [name]: letters.slice(from, to).join(""), start: from, end: to } : null);
  const [phrase, aspect] = [span("phrase", start, end), span("term", first, last)];
  const answer = phrase || !aspect
    ? { opinions: [{ ...phrase, polarity: LABELS[polarity], topic, aspect }] }
    : { aspects: [{ ...aspect, polarity: LABELS[polarity] }] };
  return `${JSON.stringify({ text, ...answer, exhaustive: false, corrects: target })}\n`;
}

function saveMarks() {
  const marked = new Map(quotes.filter((quote) => marks.has(quote.target)).map((quote) => [quote.target, quote]));
  const href = URL.createObjectURL(new Blob([...marked.values()].map(asRecord), { type: "application/jsonl" }));
  html("a", { href, download: "corrections.jsonl" }).click();
}

// A button that opens a quote's two menus. Choosing what the model said takes the mark back.
function marking(quote) {
  const said = { polarity: quote.key % 3, topic: topics[topicOf(quote.key)].name };
  const holder = html("div", { class: "tabs marking" });
  const menu = (name, options, value) =>
    Object.assign(html("select", { "aria-label": name, onchange: record }, options.map(([own, text]) => html("option", { value: own }, text))), { value });
  function record() {
    const [polarity, topic = said.topic] = [...holder.querySelectorAll("select")].map((select) => select.value);
    if (Number(polarity) === said.polarity && topic === said.topic) marks.delete(quote.target);
    else marks.set(quote.target, { polarity: Number(polarity), topic: topic === said.topic ? undefined : topic });
    marksChanged();
  }
  function open() {
    const mark = marks.get(quote.target);
    const names = quote.spans[1] ? [...new Set([said.topic, ...data.modelTopics, "other"])] : [];
    show(holder, "It is really", menu("Polarity", [...["praise", "no opinion", "a complaint"].entries()], mark?.polarity ?? said.polarity),
      names.length && ["about", menu("Topic", names.map((name) => [name, name]), mark?.topic ?? said.topic)]);
    holder.hidden = false;
  }
  holder.hidden = true;
  if (marks.has(quote.target)) open();
  return [link("Wrong?", () => (open(), holder.querySelector("select").focus()), { class: "link marking" }), holder];
}
