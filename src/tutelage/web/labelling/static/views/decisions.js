// A list of texts whose answers the owner decides on: doubted ones in Review, disputed ones in Team.

import { Outcome, button, passage, rowFacts } from "../controls.js";
import { arrange, el, userText } from "../dom.js";
import { oneAtATime } from "../presses.js";
import { NOT_APPLICABLE, answerFields, storedAnswers } from "../question.js";
import { newId } from "../server/api.js";
import { describeAnswer, number } from "../words.js";

const answerWords = (value) => (typeof value === "number" ? number(value) : describeAnswer(value));

/** One text, with a button for each answer that could be final. */
class Decision {
  /** The ids of the requests that decided it, if that was done here. */
  requests = [];

  #app;
  #choices;
  #outcome = new Outcome();
  #onChange;

  constructor(app, { text, question, options }, reason, onChange) {
    this.#app = app;
    this.#onChange = onChange;
    const choose = oneAtATime(async (value) => {
      const body = { text_id: text.id, reason, request_id: newId(), ...answerFields([[question, value]]) };
      // Set early, so that a list which is refreshed meanwhile keeps this entry.
      this.requests = [body.request_id];
      if (await this.#outcome.run(() => app.change("answers", body))) this.#decided(value, this.requests);
      else this.requests = [];
    });
    const onReturn = (draft) => {
      this.node.scrollIntoView({ block: "center" });
      if (draft.requests.length) this.#decided(storedAnswers(draft.text).get(question), draft.requests);
      else this.focus();
    };
    const open = () => this.#outcome.run(() => app.open(text.id, { reason, question, onReturn }));
    this.#choices = el(
      "div.below",
      app.server.questions.length > 1 && userText(question, "span.note"),
      options.map(([title, given]) => {
        const value = given ?? NOT_APPLICABLE;
        return button(userText(title(answerWords(value))), () => choose(value));
      }),
      button("Something else", open, {}, "button.quiet"),
    );
    this.node = el("li", { "data-text-id": text.id }, passage(text), rowFacts(text), this.#choices, this.#outcome.node);
  }

  focus() {
    this.#choices.querySelector("button").focus();
  }

  #decided(value, requests) {
    const next = this.node.nextElementSibling?.querySelector(".below:not([hidden]) button");
    const undo = button("Undo", () => this.#undo());
    this.#outcome.say(userText(`Saved as ${answerWords(value)}.`), undo);
    this.#setRequests(requests);
    (next ?? undo).focus();
  }

  async #undo() {
    const undone = await this.#outcome.run(async () => {
      for (const id of this.requests) await this.#app.undo(id);
    });
    if (!undone) return;
    this.#setRequests([]);
    this.focus();
  }

  #setRequests(requests) {
    this.requests = requests;
    this.#choices.hidden = requests.length > 0;
    this.#onChange();
  }
}

/** Decided texts stay in place with their Undo, and new ones join at the end, so that nothing moves under the hand. */
export class DecisionList {
  #app;
  #reason;
  #onChange;
  #decisions = new Map();
  #list = el("ol.results");
  #more;

  /** `reason` is stored with each decision. `showMore` fetches further entries, and `onChange` hears of a decision. */
  constructor(app, reason, showMore, onChange) {
    this.#app = app;
    this.#reason = reason;
    this.#onChange = onChange;
    this.#more = el("div.controls", { hidden: "" }, button("Show more", showMore));
    this.node = el("div", this.#list, this.#more);
  }

  get undecided() {
    return [...this.#decisions.values()].filter(({ requests }) => !requests.length).length;
  }

  /** Empties the list. With `keep`, a set of keys, those stay and so do the decided ones. */
  clear(keep) {
    for (const [key, { requests }] of this.#decisions)
      if (!keep || !(keep.has(key) || requests.length)) this.#decisions.delete(key);
    this.add([], 0);
  }

  /**
   * Adds the entries that are not listed yet, out of a `total` that are undecided. An entry has a `key`, a `text`, the
   * name of a `question`, and `options`: pairs of a function from an answer's words to a button's, and that answer.
   */
  add(entries, total) {
    for (const entry of entries)
      if (!this.#decisions.has(entry.key))
        this.#decisions.set(entry.key, new Decision(this.#app, entry, this.#reason, this.#onChange));
    arrange(
      this.#list,
      [...this.#decisions.values()].map(({ node }) => node),
    );
    this.#more.hidden = total <= this.undecided;
  }
}
