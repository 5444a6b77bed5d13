"use strict";
const form = document.querySelector("form");
const answer = document.getElementById("answer");

function marked({ text, aspects, opinions = [], unsupported_language: language }) {
  if (language) return [`The model cannot read this language (${language}).`];
  const characters = [...text]; // offsets count code points, and JavaScript's strings do not
  const parts = [];
  let at = 0;
  for (const one of [...opinions, ...aspects].filter((one) => one.polarity).sort((a, b) => a.start - b.start)) {
    if (one.start < at) continue; // a phrase about two aspects is listed twice
    const mark = document.createElement("mark");
    mark.className = one.polarity;
    const topic = one.topic ? `, ${one.topic}` : "";
    mark.textContent = `${one.phrase ?? one.term} [${one.polarity} ${Math.round(100 * one.confidence)}%${topic}]`;
    parts.push(characters.slice(at, one.start).join(""), mark);
    at = one.end;
  }
  return parts.length ? [...parts, characters.slice(at).join("")] : ["No aspects or opinions were found."];
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const terms = form.aspects.value.split(",").map((term) => term.trim()).filter(Boolean);
  const body = JSON.stringify([{ text: form.review.value, aspects: terms.length ? terms : undefined }]);
  try {
    const response = await fetch("predict", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const content = await response.json();
    answer.replaceChildren(...(response.ok ? marked(content[0]) : [content.detail]));
    document.querySelector("pre").textContent = JSON.stringify(content, null, 2);
  } catch {
    answer.textContent = "The server did not answer.";
  }
};
