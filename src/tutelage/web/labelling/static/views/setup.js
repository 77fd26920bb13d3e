// A project with no question yet: a look at the file, its text column, and what to ask.

import { Outcome, button, checkbox, form, submit, tick } from "../controls.js";
import { el, fill, userText } from "../dom.js";
import { request } from "../server/api.js";
import { plural } from "../words.js";
import { askingAboutColumns, newQuestion } from "./new-question.js";

export class SetupView {
  title = "Set up the project";
  node = el("div");
  #app;

  constructor(app) {
    this.#app = app;
  }

  async show() {
    const outcome = new Outcome();
    fill(this.node, outcome.node);
    const preview = await outcome.run(() => request("preview"));
    if (!preview) return;
    const boxes = preview.columns.map((column) => checkbox(preview.text.includes(column)));
    const head = el(
      "tr",
      preview.columns.map((column, at) => el("th", { scope: "col" }, tick(column, boxes[at]))),
    );
    const rows = preview.rows.map((row) =>
      el(
        "tr",
        row.map((cell) => userText(cell, "td")),
      ),
    );
    const region = { tabindex: 0, role: "region", "aria-label": "The file’s first rows" };
    const questions = [newQuestion("label")];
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
      const text = preview.columns.filter((_, at) => boxes[at].checked);
      if (!text.length) return outcome.say("Tick the column that holds the texts.");
      const body = { text, questions: questions.map((question) => question.value()) };
      await outcome.run(() => askingAboutColumns(questions, this.#app.change("setup", body)), "Setting up…");
    };
    const steps = form(
      start,
      el(
        "section.panel",
        el("h3", "1. Which column holds the texts?"),
        el(
          "p.note",
          userText(preview.file),
          ` has ${plural(this.#app.server.status.rows, "row")}. Tick several columns to join them.`,
        ),
        el("div.scroll", region, el("table.preview", el("thead", head), el("tbody", rows))),
      ),
      el(
        "section.panel",
        el("h3", "2. What do you want to know about each?"),
        list,
        el("div.controls", button("Add another question", add)),
      ),
      outcome.node,
      el("div.controls", submit("Start labelling", "button.primary"), el("p.note", "Labels can be changed later.")),
    );
    steps.className = "";
    fill(this.node, steps);
  }
}
