// Which text is on screen, and all that can be done to it. No action waits for the server.
//
// Every choice is a step of the text's draft, and Undo takes back the latest step. A draft is saved whenever it leaves
// the screen, for whatever reason, so nothing that showed as chosen is dropped.

import { isClosed, isRuledOut, sameStored, storedAnswers } from "../question.js";
import { forget, load, store } from "../server/storage.js";
import { describeText, excerpt, plural, ratingRange } from "../words.js";
import { Draft } from "./draft.js";

const UNDO_DEPTH = 2000;

export class Labelling {
  draft = null;
  /** `{ words, redo }` about the last action, if it needs explaining. `redo` is a function, if there is a way back. */
  message = null;
  onChange = () => {};
  /** Called with a sentence about what has just happened. */
  onNews = () => {};

  #server;
  #saves;
  #visible = false;
  /** Drafts that were pushed off the screen; the last comes back first. */
  #waiting = [];
  /** The draft of each step. */
  #history = [];

  constructor(server, saves) {
    this.#server = server;
    this.#saves = saves;
  }

  get questions() {
    return this.#server.questions;
  }

  get canUndo() {
    return this.#history.length > 0 || this.#server.recent.length > 0;
  }

  /** Whether the server has yet to say which answer it has taken back. No other text may be answered meanwhile. */
  get undoing() {
    return this.#saves.pending.some(({ route, body }) => route === "undo" && !body.text_id);
  }

  /** Puts the next text on an empty screen, if the view is the current one and there is something to ask. */
  update(isCurrent) {
    const visible = isCurrent && !this.#server.locked && this.questions.length > 0;
    if (this.#visible && !visible) this.#dropUnbegun();
    this.#visible = visible;
    if (!visible || this.draft || this.undoing) return;
    const text = this.#server.best();
    this.draft = this.#waiting.pop() ?? (text ? new Draft(text, this.#server) : null);
  }

  answer(question, value) {
    this.#choose((draft) => {
      draft.answer(question, value);
      if (!draft.open.length) this.#finish();
      // With skipped questions left, no later answer would come to save this one.
      else if (draft.revisited) this.save();
    });
  }

  toggle(question, label) {
    this.#choose((draft) => draft.toggle(question, label));
  }

  type(question, characters) {
    this.#choose((draft) => draft.type(question, characters));
  }

  /** Saves what is chosen and moves on. Open questions are skipped, except in a revisited text. */
  skip() {
    this.#choose((draft) => {
      if (!draft.revisited) draft.skip();
      this.#finish({ skip: !draft.revisited });
    });
  }

  activate(question) {
    this.draft?.activate(question);
    this.onChange();
  }

  /** Moves to the question before (-1) or after (1) the active one. */
  move(step) {
    const asked = this.questions.filter((each) => !isRuledOut(each, this.draft.answers));
    const question = asked[asked.indexOf(this.draft.active) + step];
    if (question) this.activate(question);
  }

  /** Brings up a text from a list, and returns its draft. */
  open(text) {
    this.message = null;
    if (text.id !== this.draft?.text.id) this.#show(new Draft(text, this.#server, isClosed(text, this.questions)));
    this.onChange();
    return this.draft;
  }

  undo() {
    if (!this.#visible) return;
    this.message = null;
    if (this.#history.length) this.#undoStep(this.#history.pop());
    else if (this.#saves.problem) this.#say("Undo has to wait for the earlier saves.");
    else {
      // Only the server knows what was done before this page was opened, or in another view.
      this.#putAside();
      this.#saves.add("undo", {}, "Undo");
    }
    this.onChange();
  }

  /** Asks anew after a change to the way in which texts are chosen. */
  restart() {
    this.#dropUnbegun();
    this.onChange();
  }

  /** A change in another view comes between the steps taken here and their undoing. */
  forgetUndo() {
    this.#history = [];
    this.message = null;
  }

  /** Queues what is chosen on screen for saving. The options are those of `Draft.save`. */
  save(options = {}) {
    const { draft } = this;
    const send = (route, body) => this.#saves.add(route, body, excerpt(draft.text.text));
    if (!draft?.save(send, options)) return;
    this.#server.noteChange(draft.text.id, { ...draft.text });
    this.onNews(`${describeText(draft.text)}.`);
  }

  /** Leaves a half-answered text for the next page to `resume`. */
  suspend() {
    this.save();
    if (this.draft?.revisited === false && storedAnswers(this.draft.text).size) store(this.#resumeKey, this.draft.text);
  }

  resume() {
    const text = load(this.#resumeKey);
    forget(this.#resumeKey);
    if (text) this.#waiting.push(new Draft(text, this.#server));
  }

  /** Hears that the server has stored or refused a change. `reply` is null unless this tab received one. */
  takeReply({ id, route, body }, reply) {
    if (route === "undo" && !body.text_id && reply) this.#showUndone(id, reply);
    this.#server.noteSettled(body.text_id ?? reply?.text?.id);
  }

  /** Hears that another tab is saving a text, which this one must not ask about again. */
  leaveToOtherTab({ route, body: { text_id: id } }) {
    if (route !== "answers" && route !== "skip") return;
    this.#forgetSteps(id);
    this.#waiting = this.#waiting.filter(({ text }) => text.id !== id);
    this.#server.noteSettled(id);
    if (this.draft?.text.id !== id || this.draft.unsaved || this.draft.revisited) return;
    this.draft = null;
    this.#say("That text was answered in another tab, so this is the next one.");
  }

  /** Hears what is stored for the text on screen, which another browser or person may have changed. */
  follow(text) {
    const { draft } = this;
    if (draft?.text.id !== text.id) return;
    const { flagged, note, others_notes } = text;
    Object.assign(draft.text, { flagged, note, others_notes });
    // With second opinions the server shows a person only their answers, but an owner's lists show those that stand.
    if (sameStored(draft.text, text) || (draft.text.listed && this.#server.status.overlap > 1)) return;
    this.#forgetSteps(text.id);
    draft.rebase(text);
    const closed = isClosed(text, this.questions);
    if (closed && !draft.unsaved && !draft.undone && !draft.revisited) {
      this.draft = null;
      this.#say("That text was answered elsewhere, so this is the next one.");
    } else {
      draft.revisited ||= closed;
      this.#say("This text’s answers were changed elsewhere. It now shows what is stored.");
    }
  }

  get #resumeKey() {
    return `unfinished:${this.#server.scope}`;
  }

  #choose(action) {
    const { draft } = this;
    if (!draft) return;
    const steps = draft.stepCount;
    this.message = null;
    action(draft);
    if (draft.stepCount > steps) this.#history.push(draft);
    if (this.#history.length > UNDO_DEPTH) this.#history.shift();
    this.onChange();
  }

  #say(words, redo) {
    this.message = { words, redo };
    this.onNews(words);
  }

  #forgetSteps(id) {
    this.#history = this.#history.filter(({ text }) => text.id !== id);
  }

  #clearScreen(options) {
    const { draft } = this;
    this.save(options);
    this.draft = null;
    for (const question of draft?.mistyped ?? [])
      this.#say(`“${draft.typed(question)}” was not saved: ${question.name} takes ${ratingRange(question)}.`);
    return draft;
  }

  #finish(options) {
    const draft = this.#clearScreen(options);
    const { onFinish } = draft;
    draft.onFinish = null;
    onFinish?.();
  }

  #putAside() {
    const draft = this.#clearScreen();
    if (draft && !draft.revisited) this.#waiting.push(draft);
  }

  #dropUnbegun() {
    this.#putAside();
    this.#waiting = this.#waiting.filter((draft) => draft.stepCount > 0);
  }

  #show(draft) {
    if (draft !== this.draft) this.#putAside();
    this.#waiting = this.#waiting.filter(({ text }) => text.id !== draft.text.id);
    this.draft = draft;
  }

  #undoStep(draft) {
    const { id, text } = draft.text;
    const before = describeText(draft.text);
    this.#show(draft);
    const requests = draft.stepBack();
    for (const request of requests) this.#saves.add("undo", { text_id: id, of_request: request }, excerpt(text));
    if (!requests.length) return this.onNews("Undone.");
    this.#server.noteChange(id, null);
    // The server undoes whole requests, so the answers from earlier steps are saved again.
    this.save({ confirmedOnly: true });
    draft.undone = storedAnswers(draft.text).size && !draft.revisited ? "the last step" : before;
    this.onNews(`Undone: ${draft.undone}.`);
  }

  #showUndone(request, { text, count }) {
    if (!text) return this.#say("There is nothing to undo.");
    if (count > 1) {
      const redo = () => {
        this.#saves.add("redo", { of_request: request }, "Redo");
        this.#say(`The answers to ${plural(count, "text")} are back.`);
        this.onChange();
      };
      return this.#say(`Undone: the answers that you gave to ${plural(count, "text")} at once.`, redo);
    }
    const before = this.#server.recent.find(({ id }) => id === text.id);
    const draft = new Draft({ ...text, reason: (before ?? text).reason }, this.#server, isClosed(text, this.questions));
    draft.undone = before ? describeText(before) : "your last answer";
    this.#show(draft);
    // Further undos may be on their way, and their texts come first.
    if (this.undoing) this.#putAside();
    this.onNews(`Undone: ${draft.undone}.`);
  }
}
