// The list of recent answers. It is one tab stop; arrows move within it.

import { byId, el, own, refill } from "./dom.js";
import { chips } from "./views/parts.js";
import { excerpt } from "./words.js";

export class Recent {
  #list = byId("recent");
  #texts = [];
  #open;

  /** `open` is called with the text that was picked. */
  constructor(open) {
    this.#open = open;
  }

  show(texts, questions, currentId) {
    this.#texts = texts;
    const focused = this.#buttons().find((button) => button === document.activeElement)?.dataset.textId;
    const inputs = [texts.map((text) => [text.id, text.answers, text.not_applicable, text.skipped]), questions.length];
    const rebuilt = refill(this.#list, inputs, () => texts.map((text, index) => this.#item(text, index, questions)));
    const buttons = this.#buttons();
    for (const button of buttons) button.setAttribute("aria-current", button.dataset.textId === String(currentId));
    if (rebuilt && focused) this.#moveTo(buttons.find((button) => button.dataset.textId === focused) ?? buttons[0]);
    byId("no-recent").hidden = texts.length > 0;
  }

  focus() {
    this.#moveTo(this.#buttons()[0]);
  }

  /** Returns whether the key was one for the list. */
  key({ key, target }) {
    const buttons = this.#buttons();
    const at = buttons.indexOf(target);
    const to = new Map([
      ["ArrowUp", at - 1],
      ["ArrowDown", at + 1],
      ["Home", 0],
      ["End", buttons.length - 1],
    ]).get(key);
    if (at < 0 || to === undefined) return false;
    this.#moveTo(buttons[to]);
    return true;
  }

  #buttons() {
    return [...this.#list.querySelectorAll("button")];
  }

  #moveTo(wanted) {
    if (!wanted) return;
    for (const button of this.#buttons()) button.tabIndex = button === wanted ? 0 : -1;
    wanted.focus();
  }

  #item(text, index, questions) {
    const onclick = () => this.#open(this.#texts.find(({ id }) => id === text.id));
    const attributes = { type: "button", tabindex: index ? -1 : 0, "data-text-id": text.id, onclick };
    return el(
      "li",
      el("button", attributes, own(excerpt(text.text), "span.excerpt"), el("span.chips", chips(text, questions))),
    );
  }
}
