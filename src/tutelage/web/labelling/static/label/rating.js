// A rating: a button for each whole value where digits can reach them, and a field for any number in the range.

import { el, keyCap, setText } from "../dom.js";
import { digitScale, suggestionFor } from "../question.js";
import { ratingRange } from "../words.js";
import { flash, markOption } from "./option.js";

export class Rating {
  #question;
  #labelling;
  #scale;
  #buttons;
  #complaint;

  constructor(question, labelling, id) {
    this.#question = question;
    this.#labelling = labelling;
    this.#scale = digitScale(question);
    this.#buttons = this.#scale.map((value) => {
      const attributes = { type: "button", "aria-keyshortcuts": value % 10, onclick: () => this.#pick(value) };
      return el("button.option.step", attributes, String(value), value === 10 && keyCap("0"));
    });
    this.#complaint = el("p.complaint", { id: `${id}-complaint`, role: "alert" });
    this.wantsField = !this.#scale.length;
    this.field = el("input.field.number", {
      type: "text",
      // Some phones have no minus sign on their decimal keypad.
      inputmode: question.low < 0 ? "text" : "decimal",
      enterkeyhint: "done",
      autocomplete: "off",
      placeholder: this.wantsField ? `${question.low} to ${question.high}` : "#.#",
      title: this.wantsField ? null : "A rating with decimals (.)",
      "aria-label": `${question.name}: ${ratingRange(question)}`,
      "aria-describedby": this.#complaint.id,
      onfocus: () => this.field.select(),
      // A point also opens the field, so in ".2.5" the first one is no part of the number.
      oninput: () => this.#type(this.field.value.replace(/^[.,](?=\d+[.,])/, "")),
    });
    const confirm = el("button.confirm", { type: "button", onclick: () => this.enter() }, "Confirm", keyCap("Enter"));
    const scale = !this.wantsField && el("div.scale", this.#buttons);
    this.nodes = [el("div.rating", scale, this.field, this.wantsField && confirm, this.#complaint)];
  }

  reset() {
    this.#complain(false);
  }

  takes(character) {
    return (this.wantsField ? /[\d.,+-]/ : /[.,]/).test(character);
  }

  /** Goes on typing a number that begins with these characters. */
  continueNumber(characters) {
    this.field.focus();
    this.#type(characters);
  }

  show(draft) {
    const question = this.#question;
    const value = draft.answers.get(question.name);
    const guess = suggestionFor(draft.text, question);
    this.#scale.forEach((step, index) => {
      const suggested = guess && Math.round(guess.value) === step;
      markOption(this.#buttons[index], value === step, suggested ? (guess.confidence ?? 1) : null);
    });
    const needsField = typeof value === "number" && !this.#scale.includes(value);
    const characters = draft.typed(question) ?? (needsField ? String(value) : "");
    if (this.field.value !== characters) {
      this.field.value = characters;
      this.#complain(false);
    }
    if (draft.isMistyped(question) && draft.unconfirmed !== question.name) this.#complain(true);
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
    const { draft } = this.#labelling;
    const value = draft.answers.get(this.#question.name);
    if (draft.isMistyped(this.#question) || (value === undefined && this.wantsField)) {
      this.#complain(true);
      this.field.select();
    } else if (value !== undefined) this.#pick(value);
    return true;
  }

  #type(characters) {
    this.#complain(false);
    this.#labelling.type(this.#question, characters);
  }

  #pick(value) {
    const button = this.#buttons[this.#scale.indexOf(value)];
    if (button) flash(button);
    this.#labelling.answer(this.#question, value);
  }

  #complain(invalid) {
    setText(this.#complaint, invalid ? `Enter ${ratingRange(this.#question)}.` : "");
    this.field.setAttribute("aria-invalid", invalid);
  }
}
