// The learning curve, with its band of uncertainty.

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 190, 44, 16, 10, 38];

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

export function curve(points, format) {
  const levels = ticks(Math.min(...points.map(({ low }) => low)), Math.max(...points.map(({ high }) => high)));
  const counts = ticks(0, points.at(-1).answers);
  const x = (answers) => LEFT + ((WIDTH - LEFT - RIGHT) * answers) / counts.at(-1);
  const y = (score) => TOP + ((HEIGHT - TOP - BOTTOM) * (levels.at(-1) - score)) / (levels.at(-1) - levels[0]);
  const path = (key) => points.map((point) => `${x(point.answers)},${y(point[key])}`);
  const spoken = points.map(({ answers, estimate }) => `${format(estimate)} at ${answers} answers`).join(", ");
  return shape(
    "svg",
    { class: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Learning curve: ${spoken}` },
    ...levels.flatMap((level) => [
      shape("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(level), y2: y(level) }),
      shape("text", { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" }, format(level)),
    ]),
    ...counts.map((count) => shape("text", { x: x(count), y: HEIGHT - 21, "text-anchor": "middle" }, String(count))),
    shape("text", { x: (LEFT + WIDTH - RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "answers"),
    shape("polygon", { points: [...path("low"), ...path("high").reverse()].join(" ") }),
    shape("polyline", { points: path("estimate").join(" ") }),
    ...points.map(({ answers, estimate }) => shape("circle", { cx: x(answers), cy: y(estimate), r: 3 })),
  );
}
