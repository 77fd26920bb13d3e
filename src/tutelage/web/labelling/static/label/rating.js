// A rating: a button for each whole value where digits can reach them, and a field for any number in the range.

import { el, keyCap } from "../dom.js";
import { flash, markOption, once } from "./option.js";
import { digitScale, suggestionFor } from "../question.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;

export class Rating {
  #question;
  #labelling;
  #scale;
  #buttons;
  #complaint;
  #shown;

  constructor(question, labelling, id) {
    this.#question = question;
    this.#labelling = labelling;
    this.#scale = digitScale(question);
    this.#buttons = this.#scale.map((value) => {
      const attributes = { type: "button", "aria-keyshortcuts": value % 10, onclick: once(() => this.#pick(value)) };
      return el("button.option.step", attributes, String(value), value === 10 && keyCap("0"));
    });
    this.#complaint = el("p.complaint", { id: `${id}-complaint`, role: "alert" });
    const range = `${question.low} to ${question.high}`;
    this.wantsField = !this.#scale.length;
    this.field = el("input.field.number", {
      type: "text",
      // Some phones have no minus sign on their decimal keypad.
      inputmode: question.low < 0 ? "text" : "decimal",
      enterkeyhint: "done",
      autocomplete: "off",
      placeholder: this.wantsField ? range : "#.#",
      title: this.wantsField ? null : "A rating with decimals (.)",
      "aria-label": `${question.name}: a number from ${range}`,
      "aria-describedby": this.#complaint.id,
      onfocus: () => this.field.select(),
      oninput: () => this.#complain(""),
    });
    const confirm = el(
      "button.confirm",
      { type: "button", onclick: once(() => this.enter()) },
      "Confirm",
      keyCap("Enter"),
    );
    const scale = !this.wantsField && el("div.scale", this.#buttons);
    this.nodes = [el("div.rating", scale, this.field, this.wantsField && confirm, this.#complaint)];
  }

  reset() {
    const value = this.#shown;
    this.field.value = typeof value === "number" && !this.#scale.includes(value) ? String(value) : "";
    this.#complain("");
  }

  takes(character) {
    return this.wantsField && /[\d.,+-]/.test(character);
  }

  show(draft) {
    const value = draft.answers.get(this.#question.name);
    const guess = suggestionFor(draft.text, this.#question);
    this.#scale.forEach((step, index) => {
      const suggested = guess && Math.round(guess.value) === step;
      markOption(this.#buttons[index], value === step, suggested ? (guess.confidence ?? 1) : null);
    });
    if (value === this.#shown) return;
    this.#shown = value;
    this.reset();
  }

  digit(digit) {
    const value = this.#scale.find((step) => String(step % 10) === digit);
    if (value === undefined || document.activeElement === this.field) return false;
    this.#pick(value);
    return true;
  }

  arrow() {
    return false;
  }

  enter() {
    const { name, low, high } = this.#question;
    const typed = this.field.value.normalize("NFKC").trim().replace(",", ".").replace("−", "-");
    const given = this.#labelling.draft.answers.get(name);
    if (!typed && given !== undefined) this.#labelling.answer(this.#question, given);
    else if (NUMBER.test(typed) && Number(typed) >= low && Number(typed) <= high) this.#pick(Number(typed));
    else if (typed || this.wantsField) this.#complain(`Enter a number from ${low} to ${high}.`);
    return true;
  }

  #pick(value) {
    const button = this.#buttons[this.#scale.indexOf(value)];
    if (button) flash(button);
    this.#labelling.answer(this.#question, value);
  }

  #complain(message) {
    this.#complaint.textContent = message;
    this.field.setAttribute("aria-invalid", Boolean(message));
    if (message) this.field.select();
  }
}
