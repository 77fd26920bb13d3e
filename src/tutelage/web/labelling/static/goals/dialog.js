// The dialog that sets or clears a question's goal.

import { Outcome, button, field, form, precisionInput, same, select, setOptions, submit } from "../controls.js";
import { byId, el, fill, setText } from "../dom.js";
import { patientRequest } from "../server/api.js";
import { goalSpec, roughly } from "./wording.js";

const KINDS = [
  ["accuracy", "The rows are right"],
  ["recall", "The texts with a label are found"],
  ["precision", "The sure predictions are right"],
];
const EXPLANATIONS = {
  accuracy:
    "You answer the texts that the model would get wrong, and then check it at random. Every row gets your answer or a certified prediction.",
  recall: "You read the texts that are likeliest to have the label, until few can be left among the rest.",
  precision: "You check the model’s sure predictions at random. The export can then leave the other rows blank.",
};

export class GoalDialog {
  #app;
  #question = select([]);
  #kind = select([]);
  #label = select([]);
  #target = precisionInput();
  #explanation = el("p");
  #outcome = new Outcome();
  #clear = button("Clear the goal", () => this.#send(null));
  #asked = 0;

  constructor(app) {
    this.#app = app;
    const choices = form(
      () => this.#send(this.#spec),
      field("Question", this.#question),
      field("Show that", this.#kind),
      field("Label to find", this.#label),
      field("At least, %", this.#target),
      submit("Set the goal", "button.primary"),
      this.#clear,
    );
    choices.addEventListener("input", ({ target }) => (target === this.#question ? this.#showStored() : this.#adapt()));
    fill(byId("goal-form"), choices, this.#explanation, this.#outcome.node);
    byId("goal").addEventListener("click", () => this.#open());
  }

  get #chosen() {
    return this.#app.server.questions.find(({ name }) => name === this.#question.value) ?? {};
  }

  get #spec() {
    return goalSpec(this.#question.value, this.#kind.value, this.#target.valueAsNumber, this.#label.value);
  }

  #open() {
    const { questions } = this.#app.server;
    setOptions(this.#question, same(questions.map(({ name }) => name)));
    this.#question.value = (questions.find(({ goal }) => goal) ?? questions[0]).name;
    this.#question.parentNode.hidden = questions.length === 1;
    this.#showStored();
    byId("goal-dialog").showModal();
  }

  #showStored() {
    const { goal, labels } = this.#chosen;
    setOptions(this.#kind, labels ? KINDS : KINDS.filter(([kind]) => kind !== "recall"));
    setOptions(this.#label, same(labels ?? []));
    this.#kind.value = goal?.kind ?? "accuracy";
    if (goal?.label) this.#label.value = goal.label;
    this.#target.value = Number(((goal?.target ?? 0.95) * 100).toFixed(6));
    this.#clear.hidden = !goal;
    this.#adapt();
  }

  async #adapt() {
    const [kind, { goal }, asked] = [this.#kind.value, this.#chosen, ++this.#asked];
    this.#label.parentNode.hidden = kind !== "recall";
    setText(this.#explanation, EXPLANATIONS[kind]);
    const replaces = goal && goal.kind !== kind;
    const warning = replaces && "This replaces the present goal, whose checks then no longer count. ";
    this.#outcome.say(warning);
    if (kind === "recall" || !this.#target.validity.valid || (goal && !replaces)) return;
    const query = new URLSearchParams({ goal: this.#spec });
    // Setting the goal says what is wrong, if anything is.
    const { answers_left: left } = await patientRequest(`forecast?${query}`).catch(() => ({}));
    if (left && asked === this.#asked) this.#outcome.say(warning, `It should take about ${roughly(left, "more answer")}.`);
  }

  async #send(goal) {
    this.#asked++;
    const question = goal === null ? this.#question.value : null;
    if (await this.#outcome.run(() => this.#app.setGoal(goal, question))) byId("goal-dialog").close();
  }
}
