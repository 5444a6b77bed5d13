"use strict";
// Building the page. Users' text reaches it only as text nodes.

const byId = (id) => document.getElementById(id);
const nodes = (children) => children.flat(Infinity).filter((child) => child && child !== true);
const show = (node, ...children) => node.replaceChildren(...nodes(children));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...nodes(children));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const link = (text, onclick, attributes = {}) => html("button", { class: "link", onclick, ...attributes }, text);
const button = (text, onclick, attributes = {}) => html("button", { class: "plain", onclick, ...attributes }, text);
const note = (...text) => html("p", { class: "note" }, text);
const section = (id, heading, ...children) => html("section", { id }, html("h2", {}, heading), children);
const joined = (items, separator, last = separator) =>
  items.map((item, at) => [at ? (at === items.length - 1 ? last : separator) : "", item]);

// The first items, and a button that adds more. In print, a line says how many are left out.
function growing(container, items, draw, first) {
  let shown = 0;
  const more = html("button", { class: "plain more" });
  const cut = html("p", { class: "note cut" });
  function grow(count) {
    const added = items.slice(shown, shown + count).map(draw);
    container.append(...added);
    shown += added.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    cut.textContent = `${number(items.length - shown)} more are left out.`;
    more.hidden = cut.hidden = shown === items.length;
    return added;
  }
  more.onclick = () => {
    const [next] = grow(100);
    if (more.hidden) Object.assign(next, { tabIndex: -1 }).focus(); // a hidden button would drop the focus
  };
  grow(first);
  return [more, cut];
}

// A heading that starts with # is that of numbers.
function table(headings, items, cellsOf, first) {
  const cell = (tag) => (content, at) =>
    html(tag, { class: headings[at][0] === "#" ? "number" : "", "data-heading": headings[at].slice(1) }, content);
  const body = html("tbody", {});
  const more = growing(body, items, (item) => html("tr", {}, cellsOf(item).map(cell("td"))), first);
  const head = html("thead", {}, html("tr", {}, headings.map((text) => text.slice(1)).map(cell("th"))));
  return [html("table", {}, head, body), more];
}
