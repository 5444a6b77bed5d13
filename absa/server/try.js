"use strict";
const PATIENCE = 60; // seconds
const form = document.querySelector("form");
const [problems, answer, findings, record] = ["problems", "answer", "findings", "record"].map((id) => document.getElementById(id));
const element = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
const sure = (one) => `${one.polarity} ${Math.round(100 * one.confidence)}%`;

// A bare term would be judged only where it first stands.
function eachMention(text, terms) {
  const distinct = new Map(terms.map((term) => [term.toLowerCase(), term]));
  return [...distinct.values()].flatMap((term) => {
    const words = term.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+");
    const found = [...text.matchAll(new RegExp(`(?<![\\p{L}\\p{N}])${words}(?=(?:e?s)?(?![\\p{L}\\p{N}]))`, "giu"))];
    return found.length ? found.map((match) => ({ term: match[0], start: [...text.slice(0, match.index)].length })) : term;
  });
}

// The text, unchanged. Where spans overlap, the shortest gives the colour.
function marked(text, spans) {
  const letters = [...text]; // offsets count code points, and JavaScript's strings do not
  const cuts = [...new Set([0, letters.length, ...spans.flatMap((one) => [one.start, one.end])])].sort((a, b) => a - b);
  const shortestFirst = spans.toSorted((a, b) => a.end - a.start - (b.end - b.start));
  return cuts.slice(1).map((end, at) => {
    const [words, own] = [letters.slice(cuts[at], end).join(""), shortestFirst.find((one) => one.start < end && end <= one.end)];
    return own ? element("mark", words, own.polarity) : words;
  });
}

function showAnswer({ text, aspects, opinions = [], unsupported_language: language }) {
  if (language) throw new Error(`The model cannot read this language (${language}).`);
  const spans = [...opinions, ...aspects].filter((one) => one.polarity).sort((a, b) => a.start - b.start);
  const line = (one) =>
    one.term ? `${one.term}: ${sure(one)}` : `\u201c${one.phrase}\u201d: ${sure(one)}, ${one.topic}${one.aspect ? `, on ${one.aspect.term}` : ""}`;
  answer.replaceChildren(...marked(text, spans));
  findings.replaceChildren(...(spans.length ? spans.map(line) : ["No aspects or opinions were found."]).map((own) => element("li", own)));
  problems.textContent = aspects.filter((one) => one.start === null)
    .map(({ term }) => `\u201c${term}\u201d is not in the review. Name an aspect by the review's own words.`).join("\n");
}

async function ask() {
  const text = form.review.value;
  if (!text.trim()) throw new Error("Type or paste a review first.");
  const terms = form.aspects.value.split(",").map((term) => term.trim()).filter(Boolean);
  const body = new Blob([JSON.stringify([{ text, aspects: terms.length ? eachMention(text, terms) : undefined }])]);
  if (body.size > form.dataset.maxBody) {
    throw new Error(`This review is too long: the server takes ${Number(form.dataset.maxBody).toLocaleString("en")} bytes. Shorten it.`);
  }
  let response, content;
  try {
    const signal = AbortSignal.timeout(1000 * PATIENCE);
    response = await fetch("predict", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    content = await response.json();
  } catch (error) {
    const isLate = error.name === "TimeoutError";
    throw new Error(isLate ? `No answer came in ${PATIENCE} seconds. Try a shorter review.` : "The server did not answer. Check that it is running.");
  }
  if (!response.ok) throw new Error(content.detail);
  record.textContent = JSON.stringify(content, null, 2);
  record.parentElement.hidden = false;
  showAnswer(content[0]);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = record.parentElement.hidden = true;
  answer.textContent = "Analysing\u2026";
  problems.textContent = findings.textContent = "";
  try {
    await ask();
  } catch (error) {
    answer.textContent = "";
    problems.textContent = error.message;
  }
  button.disabled = false;
  if (document.activeElement === document.body) button.focus(); // a disabled button drops the focus
};

document.getElementById("address").textContent = new URL("predict", location.href);
