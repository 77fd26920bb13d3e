// All that is chosen on screen for one text: labels, ticks and typed numbers.
//
// The screen shows `answers`, which are the stored ones with the choices laid over them. What differs is `unsaved`.

import { NOT_APPLICABLE, answerFields, isRuledOut, readRating, sameAnswer, storedAnswers } from "../question.js";

const NO_CHOICES = { given: new Map(), typed: new Map(), active: null, unconfirmed: null };

/** A copy of a map with one entry set, or removed if the value is undefined. */
function withEntry(map, key, value) {
  return new Map([...map, [key, value]].filter(([name, each]) => (name === key ? value : each) !== undefined));
}

const storedFields = ({ answers, not_applicable, skipped }) => ({ answers, not_applicable, skipped });

export class Draft {
  /** What was taken back to bring this text to the screen, in words. */
  undone = null;
  /** Called when the person is done with the text. */
  onFinish = null;

  #project;
  #choices = NO_CHOICES;
  /** The choices as they were before each step. */
  #steps = [];
  /** For each save: its requests, how many steps had been taken, and what was stored before it. */
  #saves = [];

  /** `project` has the current `questions`. `revisited` means that the text has been dealt with before. */
  constructor(text, project, revisited = false) {
    this.text = { ...text };
    this.revisited = revisited;
    this.#project = project;
  }

  get answers() {
    return this.#answersWithout(null);
  }

  get unsaved() {
    return this.#changes(this.answers).size > 0 || this.mistyped.length > 0;
  }

  /** The name of the question whose ticks or number are still being entered, if any. */
  get unconfirmed() {
    return this.#choices.unconfirmed;
  }

  get stepCount() {
    return this.#steps.length;
  }

  /** The ids of the requests that have saved its choices, the latest first. */
  get requests() {
    return this.#saves.flatMap(({ requests }) => requests).reverse();
  }

  get active() {
    return this.#questions.find(({ name }) => name === this.#choices.active) ?? this.open[0] ?? this.#questions[0];
  }

  get open() {
    const { answers } = this;
    return this.#questions.filter((question) => !answers.has(question.name) || this.isMistyped(question));
  }

  get mistyped() {
    return this.#questions.filter((question) => this.isMistyped(question));
  }

  /** Whether a rating's field holds something that cannot be stored. */
  isMistyped(question) {
    const typed = this.typed(question)?.trim();
    return Boolean(typed) && readRating(question, typed) === undefined && !isRuledOut(question, this.answers);
  }

  typed({ name }) {
    return this.#choices.typed.get(name);
  }

  ticks({ name }) {
    const value = this.answers.get(name);
    return Array.isArray(value) ? value : [];
  }

  activate({ name }) {
    this.#choices = { ...this.#choices, active: name, unconfirmed: this.unconfirmed === name ? name : null };
  }

  toggle(question, label) {
    const before = this.ticks(question);
    const ticks = question.labels.filter((each) => before.includes(each) !== (each === label));
    // No tick at all is an answer only if it is confirmed, or if it replaces stored ticks.
    const answers = ticks.length > 0 || Array.isArray(storedAnswers(this.text).get(question.name));
    const given = withEntry(this.#choices.given, question.name, answers ? ticks : undefined);
    this.#step(question, { given, unconfirmed: question.name });
  }

  /** All the characters of one number are one step. */
  type(question, characters) {
    if (this.unconfirmed !== question.name) this.#step(question, { unconfirmed: question.name });
    this.#choices = { ...this.#choices, typed: withEntry(this.#choices.typed, question.name, characters) };
  }

  /** Records an answer, and moves to the next open question. */
  answer(question, value) {
    const { given, typed } = this.#choices;
    const { name } = question;
    this.#step(question, { given: withEntry(given, name, value), typed: withEntry(typed, name), unconfirmed: null });
    const { open } = this;
    if (open.length) this.activate(open.find(({ order }) => order > question.order) ?? open[0]);
  }

  /** A skip chooses nothing, but it is a step that can be undone. */
  skip() {
    this.#step(this.active, {});
  }

  /**
   * Hands what is unsaved to `send(route, body)`, which returns the request's id. Returns whether there was anything.
   * With `skip` the open questions are skipped. With `confirmedOnly`, ticks or a number being entered stay unsaved.
   */
  save(send, { skip = false, confirmedOnly = false }) {
    const answers = this.#answersWithout(confirmedOnly ? this.unconfirmed : null);
    const changes = this.#changes(answers);
    const open = answers.size < this.#questions.length;
    const { id, reason } = this.text;
    const asked = { text_id: id, reason: reason === "import" ? "manual" : reason };
    // The server refuses to replace an answer that this page has not seen.
    const stored = new Map(Object.entries(this.text.answers));
    const was = Object.fromEntries([...changes.keys()].map((name) => [name, stored.get(name) ?? null]));
    const requests = [];
    if (changes.size) requests.push(send("answers", { ...asked, ...answerFields(changes), was }));
    if (skip && open) requests.push(send("skip", asked));
    if (!confirmedOnly) this.#choices = { ...this.#choices, unconfirmed: null };
    if (!requests.length) return false;
    this.#saves.push({ requests, steps: this.#steps.length, before: storedFields(this.text) });
    Object.assign(this.text, answerFields(answers), { skipped: open && (skip || this.text.skipped) });
    return true;
  }

  /** Takes back the last step. Returns the ids of the requests that had saved it, the latest first. */
  stepBack() {
    const requests = [];
    while (this.#saves.at(-1)?.steps >= this.#steps.length) {
      const save = this.#saves.pop();
      requests.push(...save.requests.toReversed());
      Object.assign(this.text, save.before);
    }
    this.#choices = this.#steps.pop();
    return requests;
  }

  /** Starts again from answers that were stored elsewhere. Choices that were not saved yet stay on top of them. */
  rebase(text) {
    const typed = new Map(this.mistyped.map((question) => [question.name, this.typed(question)]));
    this.#choices = { ...NO_CHOICES, given: this.#changes(this.answers), typed };
    [this.#steps, this.#saves] = [[], []];
    Object.assign(this.text, storedFields(text));
  }

  get #questions() {
    return this.#project.questions;
  }

  #step(question, changes) {
    this.activate(question);
    this.#steps.push(this.#choices);
    this.#choices = { ...this.#choices, ...changes };
  }

  /** The answers, as if nothing had been chosen for the question named `ignored`. */
  #answersWithout(ignored) {
    const stored = storedAnswers(this.text);
    const answers = new Map();
    for (const question of this.#questions) {
      const { name } = question;
      const chosen = readRating(question, this.typed(question)) ?? this.#choices.given.get(name);
      // What a condition had closed is open again once the condition holds.
      const kept = isRuledOut(question, stored) ? undefined : stored.get(name);
      const value = isRuledOut(question, answers) ? NOT_APPLICABLE : ((name === ignored ? null : chosen) ?? kept);
      if (value !== undefined) answers.set(name, value);
    }
    return answers;
  }

  #changes(answers) {
    const { given, typed } = this.#choices;
    if (!given.size && !typed.size) return new Map();
    const stored = storedAnswers(this.text);
    // Whoever opens a text to decide on it is heard even if they choose the answer that it had.
    const deciding = ["review", "settled"].includes(this.text.reason) && !this.#saves.length;
    return new Map(
      [...answers].filter(([name, value]) => !sameAnswer(value, stored.get(name)) || (deciding && given.has(name))),
    );
  }
}
