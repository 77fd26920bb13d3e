// The text on screen and all that can be done to it. No action waits for the server.

import { Draft } from "./draft.js";
import { answerFields, isRuledOut, storedAnswers } from "../question.js";
import { describeText, excerpt } from "../words.js";

const UNDO_DEPTH = 500;

export class Labelling {
  draft = null;
  onChange = () => {};
  /** Called with a sentence about what has just happened. */
  onNews = () => {};
  /** Called with the reason why an action did nothing. */
  onRemark = () => {};

  #server;
  #saves;
  /** Drafts that an undo or a review pushed off the screen; the last comes back first. */
  #waiting = [];
  #history = [];

  constructor(server, saves) {
    this.#server = server;
    this.#saves = saves;
  }

  get questions() {
    return this.#server.questions;
  }

  get active() {
    return this.draft?.active(this.questions);
  }

  get canUndo() {
    return Boolean(this.#history.length || this.#server.recent.length || (this.draft && !this.draft.untouched));
  }

  /** Puts the next text on screen, if the screen is empty. */
  fill() {
    if (this.draft || !this.questions.length) return;
    const text = this.#server.best();
    this.draft = this.#waiting.pop() ?? (text ? new Draft(text) : null);
  }

  answer(question, value) {
    if (!this.draft) return;
    if (this.draft.answer(this.questions, question, value)) this.#finish({ skip: false });
    this.onChange();
  }

  toggle(question, label) {
    this.draft?.activate(question);
    this.draft?.toggle(question, label);
    this.onChange();
  }

  activate(question) {
    this.draft?.activate(question);
    this.onChange();
  }

  /** Moves to the question before (-1) or after (1) the active one. */
  move(step) {
    const asked = this.questions.filter((each) => this.draft && !isRuledOut(each, this.draft.answers));
    const question = asked[asked.indexOf(this.active) + step];
    if (question) this.activate(question);
  }

  /** Skips the open questions; those already answered are saved. */
  skip() {
    if (!this.draft) return;
    this.#finish({ skip: !this.draft.reviewing && this.draft.open(this.questions).length > 0 });
    this.onChange();
  }

  review(text) {
    if (text.id !== this.draft?.text.id) this.#show(new Draft(text, true));
    this.onChange();
  }

  /** Brings up a text from a list. */
  open(text) {
    const reviewing = text.skipped || storedAnswers(text).size >= this.questions.length;
    this.#show(new Draft(text, reviewing));
    this.onChange();
  }

  /** After a change elsewhere, the texts at hand may no longer be the ones to ask. */
  dropUntouched() {
    this.#waiting = this.#waiting.filter((draft) => !draft.untouched);
    if (this.draft?.untouched) this.draft = null;
    this.onChange();
  }

  /** A change in another view comes between the answers given here and their undoing. */
  forgetUndo() {
    this.#history = [];
  }

  leaveReview() {
    if (!this.draft?.reviewing) return;
    this.draft = null;
    this.fill();
    this.onChange();
  }

  async undo() {
    if (this.draft?.stepBack()) this.onNews("Undone.");
    else if (this.#history.length) this.#undoOwn(this.#history.pop());
    else {
      if (!this.#server.upToDate) await this.#saves.send().then(() => this.#server.refresh());
      const [latest] = this.#server.recent;
      if (!this.#server.upToDate) return this.onRemark("Undo has to wait for the earlier saves");
      if (!latest) return this.onRemark("Nothing to undo");
      this.#undoStored(latest);
    }
    this.onChange();
  }

  /** Hears from the saves that a change was stored or refused. */
  settle(entry, reply) {
    if (entry.refusal) {
      for (const action of this.#history) action.requests = action.requests.filter((id) => id !== entry.id);
      this.#history = this.#history.filter((action) => action.requests.length);
    }
    if (entry.route === "undo" && reply?.text) this.#reconcile(reply.text);
    if (entry.route === "undo" && reply?.text === null)
      this.onRemark("Not undone: someone else has answered this text");
    if (entry.route !== "mark") this.#server.noteSettled(entry.body.text_id);
  }

  #finish({ skip }) {
    const { draft } = this;
    const { text, changes } = draft;
    const requests = [];
    const asked = { text_id: text.id, reason: text.reason ?? undefined };
    const note = { excerpt: excerpt(text.text) };
    if (changes.size) requests.push(this.#saves.add("answers", { ...asked, ...answerFields(changes) }, note));
    if (skip) requests.push(this.#saves.add("skip", asked, note));
    if (requests.length) {
      const result = { ...text, ...answerFields(draft.answers), skipped: draft.open(this.questions).length > 0 };
      this.#server.noteChange(text.id, result);
      this.#history.push({ draft, result, requests });
      if (this.#history.length > UNDO_DEPTH) this.#history.shift();
      this.onNews(`${describeText(result)}.`);
    }
    this.draft = null;
    this.fill();
  }

  #undoOwn({ draft, result, requests }) {
    for (const id of [...requests].reverse()) this.#sendUndo(result, id);
    if (!draft.open(this.questions).length) draft.stepBack();
    this.#showUndone(draft, result);
  }

  /** Undoes an answer from before this page was opened. If it had replaced another, the reply will tell. */
  #undoStored(text) {
    this.#sendUndo(text);
    this.#showUndone(new Draft({ ...text, answers: {}, not_applicable: [], skipped: false }), text);
  }

  #sendUndo(text, undoes) {
    this.#saves.add("undo", { text_id: text.id }, { excerpt: excerpt(text.text), undoes });
    this.#server.noteChange(text.id, null);
  }

  #showUndone(draft, before) {
    draft.undone = describeText(before);
    this.#show(draft);
    this.onNews(`Undone: ${draft.undone}.`);
  }

  #show(draft) {
    if (this.draft && !this.draft.reviewing) this.#waiting.push(this.draft);
    this.#waiting = this.#waiting.filter(({ text }) => text.id !== draft.text.id);
    this.draft = draft;
  }

  /** Shows the answers that an undo uncovered. */
  #reconcile(text) {
    if (this.#saves.pending.some((entry) => entry.body.text_id === text.id)) return;
    const done = text.skipped || storedAnswers(text).size >= this.questions.length;
    if (done) this.#waiting = this.#waiting.filter((draft) => draft.text.id !== text.id);
    if (this.draft?.text.id !== text.id || !this.draft.untouched) return;
    const { undone } = this.draft;
    const shown = new Draft(
      { ...text, reason: this.draft.text.reason, suggestions: this.draft.text.suggestions },
      done,
    );
    if (this.draft.reviewing === done && describeText(this.draft.text) === describeText(text)) return;
    this.draft = Object.assign(shown, { undone });
  }
}
