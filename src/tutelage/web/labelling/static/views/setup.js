// A project with no question yet: its text column, its texts in groups, and what to ask.

import { Outcome, button, checkbox, form, submit, tick } from "../controls.js";
import { el, fill, userText } from "../dom.js";
import { GroupList } from "../groups/group-list.js";
import { request } from "../server/api.js";
import { plural } from "../words.js";
import { askingAboutColumns, newQuestion } from "./new-question.js";

const NO_COLUMN = "Tick the column that holds the texts.";
const GROUPS_LEAD =
  "Texts that are alike stand together. Tick the groups that you want as labels, and rename them. " +
  "Groups of the same name make one label.";

function previewTable({ columns, rows }, boxes) {
  const head = el(
    "tr",
    columns.map((column, at) => el("th", { scope: "col" }, tick(column, boxes[at]))),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      row.map((cell) => userText(cell, "td")),
    ),
  );
  const region = { tabindex: 0, role: "region", "aria-label": "The file’s first rows" };
  return el("div.scroll", region, el("table.preview", el("thead", head), el("tbody", body)));
}

export class SetupView {
  title = "Set up the project";
  node = el("div");
  #app;
  #outcome = new Outcome();
  #groups = null;
  #questions = [];
  /** The columns that are ticked, and those that the groups are of. */
  #ticked = [];
  #grouped = [];
  #groupsPlace = el("div");

  constructor(app) {
    this.#app = app;
  }

  async show() {
    fill(this.node, this.#outcome.node);
    const preview = await this.#outcome.run(() => request("preview"));
    if (!preview) return;
    this.#ticked = this.#grouped = preview.text;
    const onchange = () => {
      this.#ticked = preview.columns.filter((_, at) => boxes[at].checked);
      this.#placeGroups();
    };
    const boxes = preview.columns.map((column) => checkbox(preview.text.includes(column), { onchange }));
    const rows = plural(this.#app.server.status.rows, "row");
    const columns = el(
      "section.panel",
      el("h3", "1. Which column holds the texts?"),
      el("p.note", userText(preview.file), ` has ${rows}. Tick several columns to join them.`),
      previewTable(preview, boxes),
    );
    const groups = el("section", el("h3", "2. What is in them?"), el("p.lead", GROUPS_LEAD), this.#groupsPlace);
    fill(this.node, el("div.setup", el("div", columns, groups), this.#questionForm()));
    this.#startGroups();
  }

  update() {
    this.#groups?.update();
  }

  get #groupsAreCurrent() {
    return this.#ticked.length === this.#grouped.length && this.#ticked.every((name) => this.#grouped.includes(name));
  }

  #startGroups() {
    this.#groups = new GroupList(this.#app, { settingUp: true });
    this.#groups.onChange = () => this.#offerGroups();
    this.#placeGroups();
    this.#groups.show();
  }

  #offerGroups() {
    this.#questions[0].takeGroups(this.#groupsAreCurrent ? this.#groups.groups : []);
  }

  /** Other columns mean reading the file anew, so that waits for a press. */
  #placeGroups() {
    const regroup = async () => {
      const text = this.#ticked;
      if (!text.length) return this.#outcome.say(NO_COLUMN);
      await this.#groups.settled();
      if (!(await this.#outcome.run(() => this.#app.change("groups/text", { text }), "Reading the texts…"))) return;
      this.#grouped = text;
      this.#startGroups();
    };
    const offer = el("div.controls", button("Group the ticked columns", regroup));
    fill(this.#groupsPlace, this.#groupsAreCurrent ? this.#groups.node : offer);
    this.#offerGroups();
  }

  #questionForm() {
    const questions = (this.#questions = [newQuestion("label")]);
    const list = el("div", questions[0].node);
    const add = () => {
      const question = newQuestion();
      const remove = () => {
        questions.splice(questions.indexOf(question), 1);
        question.node.remove();
      };
      question.node.append(button("Remove this question", remove, {}, "button.quiet"));
      questions.push(question);
      list.append(question.node);
      question.focus();
    };
    const start = async () => {
      if (!this.#ticked.length) return this.#outcome.say(NO_COLUMN);
      await this.#groups.settled();
      // The same columns keep the order in which they were joined, and so their groups.
      const text = this.#groupsAreCurrent ? this.#grouped : this.#ticked;
      const body = { text, questions: questions.map((question) => question.value()) };
      await this.#outcome.run(() => askingAboutColumns(questions, this.#app.change("setup", body)), "Setting up…");
    };
    const steps = form(
      start,
      el("h3", "3. What do you want to know about each?"),
      list,
      this.#outcome.node,
      el("div.controls", submit("Start labelling", "button.primary"), button("Add another question", add)),
      el("p.note", "Labels can be changed later."),
    );
    steps.className = "panel";
    return steps;
  }
}
