// Questions and labels: add, rename, describe, merge, retire, hunt; guidelines and conditions.
//
// Each part is built once and then updated, so that an edit in one place never wipes what was typed in another.

import {
  EditForm,
  Outcome,
  button,
  checkbox,
  field,
  form,
  input,
  same,
  select,
  setOptions,
  submit,
  tick,
  wideField,
} from "../controls.js";
import { arrange, el, fill, refill, reuse, setText, tint, userText } from "../dom.js";
import { plural } from "../words.js";
import { askingAboutColumns, newQuestion } from "./new-question.js";

export class QuestionsView {
  title = "Questions";
  #app;
  #panels = new Map();
  #list = el("div");
  #adding = el("details.panel");
  #downloaded = new Outcome();
  #download = button("Download the codebook", () => this.#downloaded.download("codebook", {}, this.#app.server.status.name));
  node = el("div", this.#list, this.#adding, el("div.controls", this.#download), this.#downloaded.node);

  constructor(app) {
    this.#app = app;
    this.#offerNewQuestion();
  }

  show() {
    this.update();
  }

  update() {
    const { questions } = this.#app.server;
    // A question keeps its `order` when it is renamed.
    this.#panels = reuse(
      this.#panels,
      questions.map(({ order }) => order),
      () => new QuestionPanel(this.#app),
    );
    const panels = [...this.#panels.values()];
    panels.forEach((panel, at) => panel.update(questions[at], questions.slice(0, at)));
    arrange(
      this.#list,
      panels.map(({ node }) => node),
    );
  }

  #offerNewQuestion() {
    const outcome = new Outcome();
    const question = newQuestion();
    const add = async () => {
      if (await outcome.run(() => askingAboutColumns([question], this.#app.change("questions", question.value()))))
        this.#offerNewQuestion();
    };
    const adding = form(add, question.node, submit("Add the question"));
    adding.className = "";
    this.#adding.open = false;
    fill(this.#adding, el("summary", "Add a question"), adding, outcome.node);
  }
}

class QuestionPanel {
  #question;
  #heading = el("h3", { dir: "auto" });
  #scale = el("p");
  #labels;
  #guidelines = el("textarea", { rows: 3, dir: "auto" });
  #guidelinesForm;
  #condition;

  constructor(app) {
    const change = (route, body) => app.change(route, { question: this.#question.name, ...body });
    this.#labels = new LabelList(change, () => app.go("label"));
    this.#guidelinesForm = new EditForm(
      () => change("guidelines", { guidelines: this.#guidelines.value }),
      wideField("Guidelines, which G shows while labelling", this.#guidelines),
      submit("Save the guidelines"),
    );
    this.#condition = new Condition(change);
    this.node = el(
      "section.panel",
      this.#heading,
      this.#scale,
      this.#labels.node,
      this.#guidelinesForm.node,
      this.#condition.node,
      this.#renameOrRemove(change),
    );
  }

  update(question, earlier) {
    const { name, labels, low, high, guidelines } = (this.#question = question);
    this.node.setAttribute("aria-label", name);
    setText(this.#heading, name);
    setText(this.#scale, labels ? "" : `A rating from ${low} to ${high}.`);
    this.#labels.node.hidden = !labels;
    if (labels) this.#labels.update(question);
    if (!this.#guidelinesForm.unsaved) this.#guidelines.value = guidelines;
    this.#condition.update(
      question.only_if,
      earlier.filter((other) => other.labels),
    );
  }

  #renameOrRemove(change) {
    const outcome = new Outcome();
    const newName = input("", { required: "" });
    const rename = async () => {
      if (!(await outcome.run(() => change("questions/rename", { to: newName.value })))) return;
      outcome.say("Renamed.");
      newName.value = "";
    };
    const remove = async () => {
      const { name, answered } = this.#question;
      if (confirm(`Remove “${name}”? Its ${plural(answered, "answer")} will be missing from all exports.`))
        await outcome.run(() => change("questions/remove"));
    };
    const controls = form(
      rename,
      field("Rename it to", newName),
      submit("Rename"),
      button("Remove the question", remove),
    );
    return el("details", el("summary", "Rename or remove this question"), controls, outcome.node);
  }
}

class LabelList {
  #change;
  #startLabelling;
  #answered = 0;
  #rows = new Map();
  #list = el("ul.labels");
  #newLabel = input("", { required: "" });
  #retired = el("div.controls");
  #outcome = new Outcome();

  constructor(change, startLabelling) {
    this.#change = change;
    this.#startLabelling = startLabelling;
    const add = async () => {
      if (await this.#add(this.#newLabel.value)) this.#newLabel.value = "";
    };
    const adding = form(add, field("New label", this.#newLabel), submit("Add"));
    this.node = el("div", this.#list, adding, this.#retired, this.#outcome.node);
  }

  update(question) {
    const { labels, retired } = question;
    this.#answered = question.answered;
    this.#rows = reuse(this.#rows, labels, (label) => this.#row(label));
    const rows = [...this.#rows.values()];
    rows.forEach((row) => row.update(question));
    arrange(
      this.#list,
      rows.map(({ node }, index) => tint(node, index)),
    );
    const bringBack = (label) => button(userText(`Bring back ${label}`), () => this.#add(label));
    refill(this.#retired, retired, () => retired.length > 0 && [el("span.note", "Retired"), retired.map(bringBack)]);
  }

  #add(label) {
    return this.#outcome.run(async () => {
      await this.#edit(`Added ${label}.`, { action: "add", label });
      this.#outcome.node.append(...this.#secondLooks());
    });
  }

  #secondLooks() {
    return this.#answered ? [el("a", { href: "#review" }, "See which earlier answers it may touch")] : [];
  }

  /** Sends an edit that changes the list, and says so below it, since the row that it came from may be gone. */
  async #edit(news, body) {
    await this.#change("labels", body);
    this.#outcome.say(userText(news));
    this.#newLabel.focus({ preventScroll: true });
  }

  #row(label) {
    const outcome = new Outcome();
    const [described, answers] = [el("span.excerpt", { dir: "auto" }), el("span.note")];
    const name = input(label, { required: "" });
    const description = input();
    const into = select([], null, { required: "" });
    const save = async () => {
      const redefined = description.value.trim() && description.value.trim() !== described.textContent;
      await this.#change("labels", { action: "describe", label, to: description.value });
      if (redefined) outcome.say(this.#secondLooks());
      if (name.value.trim() !== label) await this.#edit("Saved.", { action: "rename", label, to: name.value });
    };
    const edit = (news, action, to) => outcome.run(() => this.#edit(news, { action, label, to }));
    const merge = async () => {
      if (
        confirm(`Merge “${label}”, with its ${answers.textContent}, into “${into.value}”? This cannot be taken back.`)
      )
        await edit(`Merged ${label} into ${into.value}.`, "merge", into.value);
    };
    const retire = () => edit(`Retired ${label}. Its answers stay.`, "retire");
    const hunt = async () => {
      if (await outcome.run(() => this.#change("hunt", { label }))) this.#startLabelling();
    };
    const naming = new EditForm(save, field("Name", name), wideField("Description", description), submit("Save"));
    const others = [button("Retire", retire), button("Hunt for more of these", hunt)];
    let labels = [];
    // Only an open row lists the other labels, or a thousand labels would make a million options.
    const offerOthers = () => details.open && setOptions(into, same(labels.filter((other) => other !== label)));
    const details = el(
      "details",
      { ontoggle: offerOthers },
      el("summary", el("span.dot"), userText(label, "b"), described, answers),
      naming.node,
      form(merge, field("Merge into", into), submit("Merge"), others),
      outcome.node,
    );
    const update = (question) => {
      ({ labels } = question);
      setText(described, question.descriptions.get(label) ?? "");
      setText(answers, plural(question.counts.get(label) ?? 0, "answer"));
      if (!naming.unsaved) description.value = described.textContent;
      offerOthers();
    };
    return { node: el("li", details), update };
  }
}

/** "Ask this only where an earlier question has one of these labels." */
class Condition {
  #stored = null;
  #earlier = [];
  #other = select([], null, { onchange: () => this.#offerLabels() });
  #boxes = new Map();
  #ticks = el("div.controls", { role: "group", "aria-label": "Labels that make it apply" });
  #form;

  constructor(change) {
    const save = () => {
      const labels = [...this.#boxes].filter(([, box]) => box.checked).map(([label]) => label);
      return change("only-if", { other: this.#other.value || null, labels });
    };
    this.#form = new EditForm(save, field("Ask this", this.#other), this.#ticks, submit("Save the condition"));
    this.node = this.#form.node;
  }

  update(stored, earlier) {
    [this.#stored, this.#earlier] = [stored, earlier];
    this.node.hidden = !earlier.length;
    setOptions(this.#other, [["", "Of every text"], ...earlier.map(({ name }) => [name, `Only where ${name} is`])]);
    if (!this.#form.unsaved) this.#other.value = stored?.question ?? "";
    this.#offerLabels();
  }

  #offerLabels() {
    const { labels = [] } = this.#earlier.find(({ name }) => name === this.#other.value) ?? {};
    const ticked = this.#stored?.question === this.#other.value ? this.#stored.labels : [];
    // A retired label still stands in old answers, so the condition keeps it.
    const offered = [...new Set([...labels, ...ticked])];
    refill(this.#ticks, [this.#other.value, offered, ticked], () => {
      const kept = this.#form.unsaved ? this.#boxes : new Map();
      this.#boxes = reuse(kept, offered, (label) => checkbox(ticked.includes(label)));
      return [...this.#boxes].map(([label, box]) => tick(labels.includes(label) ? label : `${label} (retired)`, box));
    });
  }
}
