// The list of recent answers. It is one tab stop; arrows move within it.

import { chips } from "../controls.js";
import { arrange, byId, el, reuse, userText } from "../dom.js";
import { namesIn } from "../question.js";
import { excerpt } from "../words.js";

export class Recent {
  #list = byId("recent");
  #texts = [];
  #items = new Map();
  #labels = null;
  #open;

  /** `open` is called with the text that was picked. */
  constructor(open) {
    this.#open = open;
  }

  show(texts, questions, currentId) {
    this.#texts = texts;
    const focused = this.#buttons().find((button) => button === document.activeElement)?.dataset.textId;
    const changed = this.#update(texts, questions);
    const buttons = this.#buttons();
    if (changed) buttons.forEach((button, index) => (button.tabIndex = index ? -1 : 0));
    for (const button of buttons) button.setAttribute("aria-current", button.dataset.textId === String(currentId));
    if (changed && focused) this.#moveTo(buttons.find((button) => button.dataset.textId === focused) ?? buttons[0]);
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

  /** Keeps the items that are as they were: laying them all out again would delay the next text. */
  #update(texts, questions) {
    const labels = namesIn(questions);
    const known = labels === this.#labels ? this.#items : new Map();
    const keys = texts.map((text) => JSON.stringify([text.id, text.answers, text.not_applicable, text.skipped]));
    [this.#labels, this.#items] = [labels, reuse(known, keys, (_, at) => this.#item(texts[at], questions))];
    const items = [...this.#items.values()];
    const before = [...this.#list.children];
    arrange(this.#list, items);
    return before.length !== items.length || before.some((item, index) => item !== items[index]);
  }

  #buttons() {
    return [...this.#list.querySelectorAll("button")];
  }

  #moveTo(wanted) {
    if (!wanted) return;
    for (const button of this.#buttons()) button.tabIndex = button === wanted ? 0 : -1;
    wanted.focus();
  }

  #item(text, questions) {
    const onclick = () => this.#open(this.#texts.find(({ id }) => id === text.id));
    const attributes = { type: "button", "data-text-id": text.id, onclick };
    return el(
      "li",
      el("button", attributes, userText(excerpt(text.text), "span.excerpt"), el("span.chips", chips(text, questions))),
    );
  }
}
