// A box that narrows a long list of labels as one types.

import { el, fill, reveal } from "../dom.js";

/** Ignores case and accents, and reads `card_arrival` as two words. */
function plain(text) {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replace(/[\s_\-./:]+/g, " ")
    .trim();
}

/** Lower is better; null is no match. */
function rank(name, query) {
  if (name === query) return 0;
  if (name.startsWith(query)) return 1;
  const words = query.split(" ");
  if (words.every((word) => ` ${name}`.includes(` ${word}`))) return 2;
  if (words.every((word) => name.includes(word))) return 3;
  // "topup" finds "top_up".
  return words.every((word) => name.replaceAll(" ", "").includes(word)) ? 4 : null;
}

export class Filter {
  #labels;
  #names;
  #list;
  #buttons;
  #pick;
  #empty = el("p.no-match", { role: "status" });
  #matches;
  #at = -1;

  /** `list` holds a button for each label, and `pick` takes a label's index. */
  constructor(question, list, id, pick) {
    this.#labels = question.labels;
    this.#names = question.labels.map(plain);
    this.#matches = [...this.#labels.keys()];
    this.#list = list;
    this.#buttons = [...list.children];
    this.#pick = pick;

    list.id = `${id}-list`;
    list.tabIndex = -1;
    list.classList.add("many");
    list.setAttribute("role", "listbox");
    list.setAttribute("aria-label", question.name);
    list.setAttribute("aria-multiselectable", question.kind === "multi");
    this.#buttons.forEach((button, index) => {
      button.id = `${id}-${index}`;
      button.tabIndex = -1;
      button.setAttribute("role", "option");
    });
    this.field = el("input.field", {
      type: "text",
      dir: "auto",
      role: "combobox",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      placeholder: `Type to filter ${this.#labels.length} labels`,
      "aria-label": `Filter the labels of ${question.name}`,
      "aria-autocomplete": "list",
      "aria-controls": list.id,
      "aria-expanded": "true",
      oninput: () => this.#narrow(),
    });
    this.node = el("div.filter", this.field, list, this.#empty);
  }

  reset() {
    if (!this.field.value) return this.#highlight(-1);
    this.field.value = "";
    this.#narrow();
  }

  /** Moves the highlight. Going up from the box itself is left to the caller. */
  arrow(key) {
    const sideways = key === "ArrowLeft" || key === "ArrowRight";
    if (this.field.value ? sideways : this.#at < 0 && key !== "ArrowDown") return false;
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    const wanted = this.#at < 0 ? 0 : this.#at + step;
    this.#highlight(Math.min(this.#matches.length - 1, Math.max(this.field.value ? 0 : -1, wanted)));
    return true;
  }

  /** Picks the highlighted label. Text that matches nothing uses up the key, so that it cannot answer by accident. */
  enter() {
    const index = this.#matches[this.#at];
    if (index === undefined) return Boolean(this.field.value);
    this.reset();
    this.#pick(index);
    return true;
  }

  #narrow() {
    const typed = this.field.value.trim();
    const query = plain(typed);
    const score = (label, index) => {
      if (label === typed) return -1;
      if (query) return rank(this.#names[index], query);
      return label.includes(typed) ? 0 : null;
    };
    const ranks = this.#labels.map(score);
    this.#matches = [...ranks.keys()].filter((index) => ranks[index] !== null).sort((a, b) => ranks[a] - ranks[b]);
    fill(
      this.#list,
      this.#matches.map((index) => this.#buttons[index]),
    );
    this.#list.classList.toggle("narrowed", Boolean(this.field.value));
    this.#list.scrollTop = 0;
    this.#empty.textContent = this.#matches.length ? "" : "No label matches.";
    this.#highlight(typed ? 0 : -1);
  }

  #highlight(at) {
    this.#at = at;
    const current = this.#buttons[this.#matches[at]];
    for (const button of this.#buttons) button.classList.toggle("highlighted", button === current);
    if (!current) return this.field.removeAttribute("aria-activedescendant");
    this.field.setAttribute("aria-activedescendant", current.id);
    reveal(current, this.#list);
  }
}
