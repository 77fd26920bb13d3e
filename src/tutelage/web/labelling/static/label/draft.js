// The answers being given to one text, before they are saved.

import { NOT_APPLICABLE, isRuledOut, sameAnswer, storedAnswers } from "../question.js";

export class Draft {
  /** What was taken back to bring this text to the screen, in words. */
  undone = null;

  #active = null;
  /** Multi-label ticks that are not confirmed yet, by question name. */
  #ticks = new Map();
  #steps = [];

  /** `reviewing` means that the text has been dealt with before, so leaving it alone is fine. */
  constructor(text, reviewing = false) {
    this.text = text;
    this.reviewing = reviewing;
    this.stored = storedAnswers(text);
    this.answers = new Map(this.stored);
  }

  /** The answers that differ from the stored ones. */
  get changes() {
    // Whoever opens a text to decide on it is heard even if they leave the answers as they were.
    if (["review", "settled"].includes(this.text.reason) && this.#steps.length) return new Map(this.answers);
    return new Map([...this.answers].filter(([name, value]) => !sameAnswer(value, this.stored.get(name))));
  }

  get untouched() {
    return !this.#steps.length && !this.#ticks.size && !this.changes.size;
  }

  active(questions) {
    return questions.find(({ name }) => name === this.#active) ?? this.open(questions)[0] ?? questions[0];
  }

  open(questions) {
    return questions.filter(({ name }) => !this.answers.has(name));
  }

  ticks(question) {
    const value = this.#ticks.get(question.name) ?? this.answers.get(question.name);
    return Array.isArray(value) ? value : [];
  }

  toggle(question, label) {
    const ticks = new Set(this.ticks(question));
    if (!ticks.delete(label)) ticks.add(label);
    this.#ticks.set(
      question.name,
      question.labels.filter((each) => ticks.has(each)),
    );
  }

  /** Moves to a question. Ticks left behind on another count as its answer. */
  activate(question) {
    for (const [name, ticks] of this.#ticks) {
      if (name === question.name) continue;
      if (ticks.length) this.answers.set(name, ticks);
      else if (Array.isArray(this.answers.get(name))) this.answers.delete(name);
      this.#ticks.delete(name);
    }
    this.#active = question.name;
  }

  /** Records an answer and moves to the next open question. Returns whether none is left. */
  answer(questions, question, value) {
    this.activate(question);
    this.#steps.push({ active: this.#active, answers: new Map(this.answers), ticks: new Map(this.#ticks) });
    const ruledOut = questions.filter((each) => isRuledOut(each, this.answers));
    this.answers.set(question.name, value);
    this.#ticks.delete(question.name);
    for (const each of questions.filter((other) => other !== question)) {
      if (isRuledOut(each, this.answers)) this.answers.set(each.name, NOT_APPLICABLE);
      else if (ruledOut.includes(each)) this.answers.delete(each.name);
    }
    const at = questions.findIndex(({ name }) => name === question.name);
    const [next] = this.open([...questions.slice(at), ...questions.slice(0, at)]);
    if (next) this.#active = next.name;
    return !next;
  }

  /** Takes back the last answer given here. Returns whether there was one. */
  stepBack() {
    const step = this.#steps.pop();
    if (step) ({ active: this.#active, answers: this.answers, ticks: this.#ticks } = step);
    return Boolean(step);
  }
}
