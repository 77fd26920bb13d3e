// Questions and labels: add, rename, describe, merge, retire, hunt; guidelines and conditions.

import { el, fill, userText, tint } from "../dom.js";
import { plural } from "../words.js";
import { newQuestion } from "./new-question.js";
import { Outcome, button, checkbox, field, form, input, same, select, submit, tick } from "../controls.js";

export class EditingView {
  title = "Questions";
  node = el("div");
  #app;

  constructor(app) {
    this.#app = app;
  }

  show() {
    const outcome = new Outcome();
    const added = newQuestion();
    const add = async () => {
      if (await outcome.run(() => this.#app.change("questions", added.value()))) this.show();
    };
    const adding = form(add, added.node, submit("Add the question"));
    adding.className = "";
    fill(
      this.node,
      this.#app.server.questions.map(({ name }) => new QuestionPanel(this.#app, name).node),
      el("details.panel", el("summary", "Add a question"), adding, outcome.node),
    );
  }
}

class QuestionPanel {
  #app;
  #name;
  #labels = el("div");
  #outcome = new Outcome();

  constructor(app, name) {
    this.#app = app;
    this.#name = name;
    const { labels, low, high } = this.#question;
    this.node = el(
      "section.panel",
      { "aria-label": name },
      userText(name, "h3"),
      labels ? this.#labels : el("p", `A rating from ${low} to ${high}.`),
      this.#outcome.node,
      this.#guidelines(),
      this.#condition(),
    );
    if (labels) this.#showLabels();
  }

  get #question() {
    return this.#app.server.questions.find(({ name }) => name === this.#name);
  }

  #change(route, body, outcome = this.#outcome) {
    return outcome.run(() => this.#app.change(route, { question: this.#name, ...body }));
  }

  /** Sends edits to labels in turn, and stops at the first that is refused. */
  async #edit(outcome, news, ...edits) {
    for (const [action, label, to] of edits)
      if (!(await this.#change("labels", { action, label, to }, outcome))) return;
    this.#showLabels();
    this.#outcome.say(userText(news));
    this.#labels.querySelector(":scope > form input").focus({ preventScroll: true });
  }

  #showLabels() {
    const { labels, retired } = this.#question;
    const name = input("", { required: "" });
    const add = (label) => this.#edit(this.#outcome, `Added ${label}.`, ["add", label]);
    fill(
      this.#labels,
      el(
        "ul.labels",
        labels.map((label, index) => tint(this.#label(label), index)),
      ),
      form(() => add(name.value), field("New label", name), submit("Add")),
      retired.length > 0 &&
        el(
          "div.controls",
          el("span.note", "Retired"),
          retired.map((label) => button(userText(`Bring back ${label}`), () => add(label))),
        ),
    );
  }

  #label(label) {
    const { labels, counts, descriptions } = this.#question;
    const outcome = new Outcome();
    const answers = plural(counts.get(label) ?? 0, "answer");
    const name = input(label, { required: "" });
    const description = input(descriptions.get(label) ?? "");
    const into = select(same(labels.filter((other) => other !== label)), null, { required: "" });
    const save = () => {
      const renaming = name.value.trim() === label ? [] : [["rename", label, name.value]];
      return this.#edit(outcome, "Saved.", ["describe", label, description.value], ...renaming);
    };
    const merge = () => {
      if (confirm(`Merge “${label}”, with its ${answers}, into “${into.value}”? This cannot be taken back.`))
        this.#edit(outcome, `Merged ${label} into ${into.value}.`, ["merge", label, into.value]);
    };
    const retire = () => this.#edit(outcome, `Retired ${label}. Its answers stay.`, ["retire", label]);
    const hunt = async () => {
      if (await this.#change("hunt", { label }, outcome)) this.#app.backToLabelling();
    };
    const described = field("Description", description);
    described.classList.add("grow");
    return el(
      "li",
      el(
        "details",
        el(
          "summary",
          el("span.dot"),
          userText(label, "b"),
          userText(descriptions.get(label) ?? "", "span.excerpt"),
          el("span.note", answers),
        ),
        form(save, field("Name", name), described, submit("Save")),
        form(
          merge,
          field("Merge into", into),
          submit("Merge"),
          button("Retire", retire),
          button("Hunt for more of these", hunt),
        ),
        outcome.node,
      ),
    );
  }

  #guidelines() {
    const outcome = new Outcome();
    const words = Object.assign(el("textarea", { rows: 3, dir: "auto" }), { value: this.#question.guidelines });
    const save = async () => {
      if (await this.#change("guidelines", { guidelines: words.value }, outcome)) outcome.say("Saved.");
    };
    const wide = field("Guidelines, which G shows while labelling", words);
    wide.classList.add("grow");
    return [form(save, wide, submit("Save the guidelines")), outcome.node];
  }

  #condition() {
    const { only_if: now, order } = this.#question;
    const earlier = () => this.#app.server.questions.filter((other) => other.labels && other.order < order);
    if (!earlier().length) return null;
    const outcome = new Outcome();
    const ticks = el("div.controls", { role: "group", "aria-label": "Labels that make it apply" });
    const options = earlier().map(({ name }) => [name, `Only where ${name} is`]);
    const other = select([["", "Of every text"], ...options], now?.question ?? "", { onchange: () => offer() });
    let boxes = new Map();
    const offer = () => {
      const labels = earlier().find(({ name }) => name === other.value)?.labels ?? [];
      boxes = new Map(
        labels.map((label) => [label, checkbox(now?.question === other.value && now.labels.includes(label))]),
      );
      fill(
        ticks,
        [...boxes].map(([label, box]) => tick(label, box)),
      );
    };
    offer();
    const save = async () => {
      const labels = [...boxes].filter(([, box]) => box.checked).map(([label]) => label);
      if (await this.#change("only-if", { other: other.value || null, labels }, outcome)) outcome.say("Saved.");
    };
    return [form(save, field("Ask this", other), ticks, submit("Save the condition")), outcome.node];
  }
}
