// The header, and drawing the view that the address names.

const menus = facets.map((facet, at) => {
  const options = facet.values.map((_, code) => html("option", { value: code }, label(facet, code)));
  if (facet !== time) options.sort((a, b) => inOrder(a.text, b.text));
  return html("select", { onchange: (event) => go(choosing(at, Number(event.target.value))) }, html("option", { value: -1 }, "All"), options);
});

function scope() {
  const left = Array(data.languages.length + 2).fill(0); // those that count, those without text, and each language's
  let [first, last] = [Infinity, -1];
  eachChosen(view.chosen, (cell) => {
    left[leftOut[cell]] += sizes[cell];
    const code = data.dates?.codes[cell];
    if (!leftOut[cell] && code < data.dates?.values.length) [first, last] = [Math.min(first, code), Math.max(last, code)];
  }, true);
  const unread = data.languages.flatMap((language, at) => (left[at + 2] ? `${language} ${number(left[at + 2])}` : []));
  const range = [...new Set([first, last])].map((code) => data.dates?.values[code]);
  return [
    `${counted(left[0], "review")}${data.file && ` of ${data.file}`}`, last >= 0 && `, from ${range.join(" to ")}`, ". ",
    left[1] && `Rows without text are left out: ${number(left[1])}. `,
    unread.length && `Reviews in a language that the model cannot read are left out: ${unread.join(", ")}. The model starter-multilingual reads them. `,
    data.skipped && `Rows of the whole file that could not be read, and were skipped: ${number(data.skipped)}. `,
    html("span", { class: "screen" }, "Click a topic or a reason to read its quotes."),
  ];
}

let firstPage; // kept while quotes are open, with its place and focus, for the way back

function draw() {
  const before = view;
  view = readView();
  menus.forEach((menu, at) => (menu.value = view.chosen[at]));
  if (drawnAddress === location.href) return;
  drawnAddress = location.href;
  const [main, focused] = [byId("main"), document.activeElement];
  const isSameChoice = (other) => String(other?.chosen) === String(view.chosen);
  if (before && before.topic === undefined) firstPage = { chosen: before.chosen, parts: [...main.children], focused, top: scrollY };

  show(byId("scope"), scope());
  if (view.topic === undefined && isSameChoice(firstPage)) {
    show(main, firstPage.parts);
    firstPage.focused.focus({ preventScroll: true });
    return scrollTo(0, firstPage.top);
  }
  const all = totals(view.chosen);
  show(main, view.topic === undefined ? overview(all) : detail(all));
  if (!before) return;
  if (view.topic !== before.topic || !isSameChoice(before)) scrollTo(0, 0);
  if (!focused.isConnected) (byId(focused.id) ?? byId("topic") ?? menus[0])?.focus({ preventScroll: true });
}

show(byId("filters"), menus.map((menu, at) => html("label", {}, facetName(facets[at]), " ", menu)));
addEventListener("hashchange", draw);
addEventListener("pageshow", draw);
addEventListener("keydown", (event) => event.key === "Escape" && view.topic !== undefined && go({ topic: undefined }));
marksChanged();
draw();
