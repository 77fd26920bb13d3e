// The labels of a choice or multi-label question.

import { el, keyCap, tint } from "../dom.js";
import { NOT_APPLICABLE, suggestionFor } from "../question.js";
import { plural } from "../words.js";
import { Filter } from "./filter.js";
import { flash, markOption, optionButton } from "./option.js";

const KEYS = "1234567890";

export class Labels {
  #question;
  #labelling;
  #multi;
  #keyed;
  #buttons;
  #filter = null;
  #confirmWords = el("span");

  constructor(question, labelling, id) {
    const { labels } = question;
    const many = labels.length > KEYS.length;
    this.#question = question;
    this.#labelling = labelling;
    this.#multi = question.kind === "multi";
    // In the filter box a digit cannot be both a shortcut and the start of a name.
    this.#keyed = !many || !labels.some((label) => /^\d/.test(label));
    this.#buttons = labels.map((label, index) =>
      tint(
        optionButton(label, this.#keyed ? KEYS[index] : null, () => this.#pick(index)),
        index,
      ),
    );

    for (const [label, description] of question.descriptions)
      this.#buttons[labels.indexOf(label)]?.setAttribute("title", description);

    const list = el("div.options", this.#buttons);
    const longest = labels.reduce((most, label) => Math.max(most, label.length), 0);
    list.style.setProperty("--longest", Math.min(longest, 24));
    if (many) this.#filter = new Filter(question, list, id, (index) => this.#pick(index));
    else if (this.#multi) for (const button of this.#buttons) button.setAttribute("role", "checkbox");

    this.field = this.#filter?.field ?? null;
    this.wantsField = many;
    this.nodes = [this.#filter?.node ?? list];
    this.enterTakesSuggestion = many && !this.#multi;
    const confirm = { type: "button", "aria-keyshortcuts": "Enter", onclick: () => this.enter(false) };
    this.action = this.#multi && el("button.confirm", confirm, this.#confirmWords, keyCap("Enter"));
  }

  /** Clears what was typed, for a new text. */
  reset() {
    this.#filter?.reset();
  }

  /** Whether a character belongs in the field, wherever the focus is. */
  takes(character) {
    return this.wantsField && !" ?/".includes(character);
  }

  show(draft) {
    const chosen = new Set(this.#multi ? draft.ticks(this.#question) : [draft.answers.get(this.#question.name)]);
    const suggestion = suggestionFor(draft.text, this.#question);
    const suggested = new Set([suggestion?.value].flat());
    this.#question.labels.forEach((label, index) => {
      markOption(this.#buttons[index], chosen.has(label), suggested.has(label) ? (suggestion.confidence ?? 1) : null);
    });
    this.#confirmWords.textContent = chosen.size ? `Confirm ${plural(chosen.size, "label")}` : "No label applies";
  }

  /** Each key handler returns whether it used the key. */
  digit(digit) {
    const index = KEYS.indexOf(digit);
    if (!this.#keyed || index >= this.#buttons.length) return false;
    this.#pick(index);
    return true;
  }

  arrow(key) {
    return this.#filter?.arrow(key) ?? false;
  }

  enter(byKey = true) {
    if (byKey && this.#filter?.enter()) return true;
    const { draft } = this.#labelling;
    const question = this.#question;
    let value = draft.answers.get(question.name);
    if (this.#multi) {
      const ticks = draft.ticks(question);
      if (ticks.length || !byKey || value !== NOT_APPLICABLE) value = ticks;
    } else if (this.enterTakesSuggestion) value ??= suggestionFor(draft.text, question)?.value;
    if (value !== undefined) this.#labelling.answer(question, value);
    return value !== undefined;
  }

  #pick(index) {
    const label = this.#question.labels[index];
    if (this.field?.value) this.#filter.reset();
    if (this.#multi) return this.#labelling.toggle(this.#question, label);
    flash(this.#buttons[index]);
    this.#labelling.answer(this.#question, label);
  }
}
