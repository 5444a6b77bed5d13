// One share over time, with its intervals. Widths are in percent, so it fits any screen with its text unscaled.

const FEW = 10; // reviews; a share of fewer would only stretch the axis, and is drawn hollow where there is little else

function chart(key, polarity, chosen, since) {
  const at = facets.indexOf(time);
  const periods = grouped(chosen.with(at, -1), time, key, key + 1)
    .filter(({ code }) => code < time.steps.length)
    .map(({ code, reviews, hits: [hits] }) => ({ code, reviews, hits, share: hits / reviews, ends: interval(hits, reviews) }));
  const solid = periods.filter((point) => point.reviews >= FEW);
  const points = solid.length < 3 ? periods : solid;
  if (points.length < 2) return null;
  // Every point lies within the axis. Only the wide interval of a hollow one may not, and it is then left out.
  const peak = Math.max(...points.map((point) => point.share), ...solid.map((point) => point.ends[1]));
  const top = [0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8].find((round) => round >= peak) ?? 1;
  const x = (place) => `${(100 * (place + 0.5)) / points.length}%`;
  const y = (value) => 125 * (1 - value / top);
  const every = Math.ceil(points.length / 6);
  const follows = (point, before) =>
    before && Math.min(point.reviews, before.reviews) >= FEW && time.steps[point.code] - time.steps[before.code] === 1;

  const marks = (point, place) => {
    const [low, high] = point.ends;
    const fromEnd = points.length - 1 - place; // the latest period always has its label
    return [
      high <= top + 1e-9 && svg("line", { class: "interval", x1: x(place), x2: x(place), y1: y(low), y2: y(high) }),
      follows(point, points[place - 1]) &&
        svg("line", { x1: x(place - 1), x2: x(place), y1: y(points[place - 1].share), y2: y(point.share) }),
      point.code === since && svg("line", { class: "since", x1: x(place - 0.5), x2: x(place - 0.5), y1: 0, y2: y(0) }),
      svg("circle", { class: point.reviews < FEW ? "few" : "", cx: x(place), cy: y(point.share), r: 3.5 },
        svg("title", {}, `${time.values[point.code]}: ${number(point.hits)} of ${counted(point.reviews, "review")}, `,
          `${percent(point.share)} (${percent(low)} to ${percent(high)})`)),
      fromEnd % every === 0 &&
        svg("text", { class: (fromEnd / every) % 2 ? "minor" : "", x: x(place), y: 145, "text-anchor": "middle" }, time.values[point.code]),
    ];
  };
  const rule = (value) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    svg("text", { x: -6, y: y(value) + 4, "text-anchor": "end" }, percent(value)),
  ];
  return html("figure", {}, svg("svg", { class: POLARITIES[polarity], role: "img", "aria-label": `Share of reviews by ${time.name}` },
    [0, top / 2, top].map(rule), points.map(marks)));
}

const chartNote = () => `The share of each ${time.name}'s reviews, with its 95% interval. One with under ${FEW} reviews is hollow or left out.`;
