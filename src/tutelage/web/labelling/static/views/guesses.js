// Part of the Quality view: how good a machine's guesses are, and the columns that are hidden while people judge.

import { EditForm, Outcome, checkbox, passage, submit, table, tick } from "../controls.js";
import { el, refill, userText } from "../dom.js";
import { request } from "../server/api.js";
import { headline, number, plural, points, range } from "../words.js";

const withRange = (interval) =>
  interval.estimate === null
    ? el("span.note", "not defined")
    : [points(interval.estimate), " ", el("span.note", `(${range(interval, points)})`)];

function mistake({ kind, texts, share, examples }) {
  const summary = el("summary", userText(kind), `: ${plural(texts, "text")}, `, withRange(share));
  return el("li", el("details", summary, examples.map(passage)));
}

function figures(guesser) {
  const { title, interval, format } = headline(guesser);
  const labels = Object.entries(guesser.by_label ?? {}).map(([label, { precision, recall, audited }]) => [
    label,
    withRange(precision),
    withRange(recall),
    number(audited),
  ]);
  return [
    el("p.figure", el("b", format(interval.estimate)), ` ${title}`),
    el("p", `95% interval: ${range(interval, format)}, from ${plural(guesser.audited, "audit answer")}.`),
    guesser.caveats.map((sentence) => el("p.caveat", sentence)),
    guesser.mistakes.length > 0 && [el("h4", "Where they go wrong"), el("ul.mistakes", guesser.mistakes.map(mistake))],
    labels.length > 0 && [
      el("h4", "By label"),
      table(`Scores of ${guesser.name} by label`, ["Label", "Precision", "Recall", "Audited"], labels),
    ],
  ];
}

const panel = (question, guesser) =>
  el(
    "section.panel.guesses",
    el("h3", "Guesses from “", userText(guesser.name), "”"),
    el(
      "p.note",
      "They answer “",
      userText(question),
      `” for ${plural(guesser.texts, "text")}. The model trusts them as far as your answers bear them out.`,
    ),
    guesser.message ? el("p", guesser.message) : figures(guesser),
  );

export class Guesses {
  #outcome = new Outcome();
  #panels = el("div");
  #hiding = el("div");
  node = el("div", this.#outcome.node, this.#panels, this.#hiding);
  #app;
  /** The revision of the answers that the last request was made at. */
  #revision = null;

  constructor(app) {
    this.#app = app;
  }

  /** `columns` are the names of all that could be hidden. */
  async show(columns) {
    this.#revision = null;
    const hidden = columns.length > 0 && (await this.#outcome.run(() => request("hidden-columns")));
    if (hidden) refill(this.#hiding, [columns, hidden], () => this.#hidingForm(columns, hidden));
  }

  async update() {
    if (this.#revision === this.#app.server.status.revision) return;
    this.#revision = this.#app.server.status.revision;
    const reply = await this.#outcome.run(() => request("guesses"));
    const panels = () => Object.entries(reply.questions).map(([name, all]) => all.map((each) => panel(name, each)));
    if (reply) refill(this.#panels, reply, panels);
  }

  #hidingForm(columns, { chosen, guesses }) {
    const always = (name) => guesses.includes(name);
    const box = (name) => checkbox(always(name) || chosen.includes(name), { disabled: always(name) ? "" : null });
    const boxes = new Map(columns.map((name) => [name, box(name)]));
    const ticked = () => columns.filter((name) => boxes.get(name).checked && !always(name));
    const ticks = [...boxes].map(([name, each]) => tick(name, each));
    return el(
      "section.panel",
      el("h3", "Hidden columns"),
      el("p.note", "A column can sway an answer. Ticked ones are left out of audits, checks and second opinions."),
      new EditForm(() => this.#app.change("hidden-columns", { columns: ticked() }), ...ticks, submit("Save")).node,
    );
  }
}
