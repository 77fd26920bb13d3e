// The bar that gives one answer to all the ticked texts of a list.

import { Outcome, button, form, input, same, select, submit } from "../controls.js";
import { el, refill, userText } from "../dom.js";
import { oneAtATime } from "../presses.js";
import { namesIn } from "../question.js";
import { newId } from "../server/api.js";
import { describeAnswer, number, plural } from "../words.js";

const MOST_BUTTONS = 8;
const MODES = [
  ["add", "Add to their labels"],
  ["remove", "Remove from their labels"],
  ["replace", "Replace their labels"],
];

function resultWords({ answered, overruled, left_out: leftOut, unanswered }, value, mode) {
  const [texts, answer] = [plural(answered, "text"), describeAnswer(value)];
  const done = {
    add: `Added ${answer} to ${texts}.`,
    remove: `Removed ${answer} from ${texts}.`,
    replace: `Saved ${texts} as ${answer}.`,
  }[mode];
  return [
    overruled
      ? `Your vote for ${answer} is recorded, but other people’s answers overrule it on ${number(overruled)} of ${texts}.`
      : done,
    leftOut && `Left out ${plural(leftOut, "text")} to which the question does not apply.`,
    unanswered && `Left out ${plural(unanswered, "text")} with no answer yet.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export class BulkAnswers {
  node = el("div.controls");
  outcome = new Outcome();
  #app;
  #ticked;
  #onChange;
  #give = oneAtATime((name, value, mode) => this.#answerAll(name, value, mode));

  /** `ticked` is the set of text ids, which an answer empties. `onChange` must reload the list. */
  constructor(app, ticked, onChange) {
    this.#app = app;
    this.#ticked = ticked;
    this.#onChange = onChange;
  }

  update() {
    const { questions } = this.#app.server;
    this.node.hidden = !this.#ticked.size;
    refill(this.node, namesIn(questions), () =>
      questions.map((question) => this.#controls(question, questions.length > 1)),
    );
  }

  #controls({ name, kind, labels, low, high }, named) {
    const title = userText(named ? name : "Label as");
    const give = (value, mode = "replace") => this.#give(name, value, mode);
    const attributes = { "aria-label": `Answer to ${name}`, required: "" };
    const applying = (action, ...controls) => form(action, title, controls, submit("Apply"));
    if (kind === "rating") {
      const rating = input("", { type: "number", min: low, max: high, step: "any", ...attributes });
      return applying(() => give(rating.valueAsNumber), rating);
    }
    if (kind === "multi") {
      const list = select(same(labels), null, { multiple: "", size: Math.min(labels.length, 4), ...attributes });
      const mode = select(MODES, "add", { "aria-label": `What to do with the labels of ${name}` });
      return applying(
        () =>
          give(
            [...list.selectedOptions].map(({ value }) => value),
            mode.value,
          ),
        list,
        mode,
      );
    }
    if (labels.length <= MOST_BUTTONS)
      return el(
        "div.controls",
        title,
        labels.map((label) => button(userText(label), () => give(label))),
      );
    const list = select(same(labels), null, attributes);
    return applying(() => give(list.value), list);
  }

  async #answerAll(name, value, mode) {
    const body = { text_ids: [...this.#ticked], answers: { [name]: value }, mode, request_id: newId() };
    const reply = await this.outcome.run(() => this.#app.change("answers/many", body), "Saving…");
    if (!reply) return;
    for (const id of body.text_ids) this.#ticked.delete(id);
    await this.#onChange();
    const undo = button("Undo", () => this.#undo(body.request_id));
    this.outcome.say(userText(resultWords(reply, value, mode)), reply.answered > 0 && undo);
    undo.focus({ preventScroll: true });
  }

  async #undo(request) {
    const reply = await this.outcome.run(() => this.#app.undo(request));
    if (reply) this.outcome.say(reply.text ? "Undone." : "There was nothing left to undo.");
    await this.#onChange();
  }
}
