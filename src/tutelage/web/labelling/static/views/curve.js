// The learning curve with its band of uncertainty, and the curve of a hunt's finds.

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 16, 10, 38];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function ticks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step + 1e-9);
  const count = Math.max(2, Math.ceil(high / step - 1e-9) - first + 1);
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

/** Axes through the given ticks, around the shapes that `draw` makes from the scales. */
function chart({ width, height, counts, levels, unit, format, spoken }, draw) {
  const x = (count) => LEFT + ((width - LEFT - RIGHT) * count) / counts.at(-1);
  const y = (level) => TOP + ((height - TOP - BOTTOM) * (levels.at(-1) - level)) / (levels.at(-1) - levels[0]);
  return shape(
    "svg",
    { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": spoken },
    ...levels.flatMap((level) => [
      shape("line", { x1: LEFT, x2: width - RIGHT, y1: y(level), y2: y(level) }),
      shape("text", { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" }, format(level)),
    ]),
    ...counts.map((count) => shape("text", { x: x(count), y: height - 21, "text-anchor": "middle" }, String(count))),
    shape("text", { x: (LEFT + width - RIGHT) / 2, y: height - 4, "text-anchor": "middle" }, unit),
    ...draw(x, y),
  );
}

export function curve(points, format) {
  const levels = ticks(Math.min(...points.map(({ low }) => low)), Math.max(...points.map(({ high }) => high)));
  const counts = ticks(0, points.at(-1).answers);
  const scores = points.map(({ answers, estimate }) => `${format(estimate)} at ${answers} answers`);
  const spoken = `Learning curve: ${scores.join(", ")}`;
  return chart({ width: 480, height: 190, counts, levels, unit: "answers", format, spoken }, (x, y) => {
    const path = (key) => points.map((point) => `${x(point.answers)},${y(point[key])}`);
    return [
      shape("polygon", { points: [...path("low"), ...path("high").reverse()].join(" ") }),
      shape("polyline", { points: path("estimate").join(" ") }),
      ...points.map(({ answers, estimate }) => shape("circle", { cx: x(answers), cy: y(estimate), r: 3 })),
    ];
  });
}

/** `points` are pairs of the texts read and those found by then. */
export function findsCurve(points) {
  const [read, found] = points.at(-1);
  const [counts, levels] = [read, found].map((most) => ticks(0, Math.max(4, most)));
  const spoken = `Found against read: ${found} in ${read}`;
  return chart({ width: 290, height: 130, counts, levels, unit: "found against read", format: String, spoken }, (x, y) => [
    shape("polyline", { points: points.map(([count, finds]) => `${x(count)},${y(finds)}`).join(" ") }),
  ]);
}
