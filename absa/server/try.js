"use strict";
const form = document.querySelector("form");
const answer = document.getElementById("answer");

function marked({ text, aspects, unsupported_language: language }) {
  if (language) return [`The model cannot read this language (${language}).`];
  const characters = [...text]; // offsets count code points, and JavaScript's strings do not
  const parts = [];
  let at = 0;
  for (const aspect of aspects.filter((aspect) => aspect.polarity).sort((a, b) => a.start - b.start)) {
    const mark = document.createElement("mark");
    mark.className = aspect.polarity;
    mark.textContent = `${aspect.term} [${aspect.polarity} ${Math.round(100 * aspect.confidence)}%]`;
    parts.push(characters.slice(at, aspect.start).join(""), mark);
    at = Math.max(at, aspect.end);
  }
  return parts.length ? [...parts, characters.slice(at).join("")] : ["No aspects were found."];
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
