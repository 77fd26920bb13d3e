// Building elements. Strings only ever become text nodes.

const HUES = [255, 25, 155, 305, 75, 200, 350, 120, 50, 280];
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

export const byId = (id) => document.getElementById(id);

/** `el("p.note", { id: "x" }, "text", child)`: the attributes are optional, and `onclick` and the like add listeners. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else if (value != null) node.setAttribute(name, value);
    }
  }
  fill(node, ...children);
  return node;
}

/** Replaces a node's children, leaving out those that are empty or false. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(Boolean));
}

/** A browser goes by the first letter, which in an Arabic message is often that of a Latin name or subject line. */
export function direction(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "auto";
  const words = text
    .slice(0, 2000)
    .split(/\s+/)
    .filter((word) => /^[^@/]*\p{L}[^@/]*$/u.test(word));
  return words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= 0.4 * words.length ? "rtl" : "ltr";
}

/** Words that came from a user, which may run in either direction. */
export const userText = (text, selector = "span") => el(selector, { dir: direction(text ?? "") }, text);

/** A key cap. Screen readers get `aria-keyshortcuts` on the control instead. */
export const keyCap = (key, selector = "kbd") => el(selector, { "aria-hidden": "true" }, key);

/** Gives a node the colour of the label at `index`. */
export function tint(node, index) {
  node.classList.add("tinted");
  node.style.setProperty("--hue", HUES[index % HUES.length]);
  return node;
}

export function meter(share) {
  const node = el("span.meter", { "aria-hidden": "true" });
  node.style.setProperty("--share", share);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const shown = new WeakMap();

/** Refills a node only when `inputs` differ from last time, which spares focus, selection and live regions. */
export function refill(node, inputs, build) {
  const signature = JSON.stringify(inputs);
  if (shown.get(node) === signature) return false;
  shown.set(node, signature);
  fill(node, build());
  return true;
}

/** Makes `nodes` the children of `parent`. Those that are in place stay untouched, and so keep the focus. */
export function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, index) => {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}

/** A map with an entry for each of `keys`: the one in `known` if there is one, and otherwise what `build` makes. */
export const reuse = (known, keys, build) => new Map(keys.map((key, at) => [key, known.get(key) ?? build(key, at)]));

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** Scrolls `box`, and nothing around it, until `node` is in view. */
export function reveal(node, box) {
  const inner = node.getBoundingClientRect();
  const outer = box.getBoundingClientRect();
  const margin = 4;
  const below = Math.max(0, inner.bottom + margin - outer.bottom);
  box.scrollTop += Math.min(below, inner.top - margin - outer.top);
}

/** Whether a key belongs to an input method. Safari ends the composition before it sends that Enter, as code 229. */
export const composes = (event) => event.isComposing || event.keyCode === 229;
