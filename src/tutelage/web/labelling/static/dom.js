// Building elements. Strings only ever become text nodes.

const HUES = [255, 25, 155, 305, 75, 200, 350, 120, 50, 280];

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

/** The user's own words, which may run in either direction. */
export const userText = (text, selector = "span") => el(selector, { dir: "auto" }, text);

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

/** Scrolls `box`, and nothing around it, until `node` is in view. */
export function reveal(node, box) {
  const inner = node.getBoundingClientRect();
  const outer = box.getBoundingClientRect();
  const margin = 4;
  const below = Math.max(0, inner.bottom + margin - outer.bottom);
  box.scrollTop += Math.min(below, inner.top - margin - outer.top);
}
