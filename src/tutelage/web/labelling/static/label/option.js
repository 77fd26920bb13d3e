// The button for one answer, shared by every kind of question.

import { el, keyCap, prefersStillness, userText } from "../dom.js";

export function optionButton(name, key, action) {
  const attributes = { type: "button", "aria-keyshortcuts": key, onclick: action };
  return el("button.option", attributes, key == null ? el("span.dot") : keyCap(key), userText(name, "span.name"));
}

/** Marks an option as chosen, and as the model's suggestion if `confidence` is a number. Its size never changes. */
export function markOption(button, chosen, confidence) {
  const state = { checkbox: "aria-checked", option: "aria-selected" }[button.getAttribute("role")] ?? "aria-pressed";
  button.setAttribute(state, chosen);
  button.classList.toggle("chosen", chosen);
  button.classList.toggle("suggested", confidence != null);
  button.style.setProperty("--confidence", confidence ?? 0);
}

/** Lights an option for a moment, since the text that it answered is already gone. */
export function flash(button) {
  if (prefersStillness()) return;
  button.animate({ opacity: [1, 0] }, { duration: 320, easing: "ease-out", pseudoElement: "::before" });
}
