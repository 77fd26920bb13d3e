// How good the model is, whether to go on, and what the corpus holds.

import { download, request } from "../server/api.js";
import { el, fill, userText, refill } from "../dom.js";
import { headline, number, plural, points, range } from "../words.js";
import { curve } from "./curve.js";
import { Outcome, button, field, form, precisionInput, same, select, submit, table } from "../controls.js";

const MORE_AUDITS = 25;

function cell(interval, format = points) {
  if (interval.estimate === null) return el("span.note", "not defined");
  return [format(interval.estimate), " ", el("span.note", `(${range(interval, format)})`)];
}

function scores(question) {
  const { title, interval, format } = headline(question);
  return el(
    "div.standing",
    el(
      "div",
      el("p.figure", el("b", format(interval.estimate)), ` ${title}`),
      el("p", `95% interval: ${range(interval, format)}, from ${plural(question.audit.answers, "audit answer")}.`),
      question.advice && el("p.advice", question.advice.message),
      el(
        "p.note",
        "This is the fast model on texts that it has not seen. The slow one, used for export, is usually a little better.",
      ),
    ),
    question.curve.length > 1 && curve(question.curve, format),
  );
}

function byLabel({ name, by_label: labels }) {
  const rows = Object.entries(labels).map(([label, each]) => [
    label,
    ...[each.precision, each.recall, each.f1].map((interval) => cell(interval)),
    number(each.audited),
  ]);
  return [
    el("h4", "By label"),
    table(`Scores of ${name} by label`, ["Label", "Precision", "Recall", "F1", "Audited"], rows),
  ];
}

function sharesTable(question, by, groups) {
  const title = `What the corpus holds of ${question.name}`;
  const cells = (group) =>
    group.shares
      ? question.labels.map((label) => cell(new Map(Object.entries(group.shares)).get(label)))
      : [cell(group.mean, number)];
  const names = question.labels ?? ["Mean"];
  if (!by)
    return table(
      title,
      [question.labels ? "Label" : "Rating", "All rows"],
      cells(groups[0]).map((each, at) => [names[at], each]),
    );
  const rows = groups.map((group) => [
    group.group || "(blank)",
    number(group.rows),
    number(group.audited),
    ...cells(group),
  ]);
  return table(title, [by, "Rows", "Audited", ...names], rows);
}

function thresholdWords({ wanted, confidence, precision, covered, covered_with_answers: all }) {
  if (confidence === null)
    return `The audit cannot vouch for any predictions at ${points(wanted)} yet. Answer more, or ask for less.`;
  return (
    `Predictions with a confidence of ${points(confidence)} or more are right ${points(precision.estimate)} of the time ` +
    `(${range(precision, points)}). That covers ${points(covered)} of the unanswered texts, and with your answers ${points(all)} of all.`
  );
}

/** One question's part of the view. Its controls outlive new figures. */
class Section {
  node = el("section.panel");
  #scores = el("div");
  #details = el("div");
  #shares = el("div");
  #sharesOutcome = new Outcome();
  #threshold = new Outcome();
  #question;
  precision = precisionInput();

  constructor(question, columns) {
    this.by = select([["", "All rows"], ...same(columns)], "", { onchange: () => this.#loadShares() });
    fill(
      this.#details,
      el("h4", question.labels ? "How common each label is" : "The corpus’s mean"),
      el(
        "p.note",
        "Your answers, and for the other rows the model’s predictions, corrected for the mistakes that the audit shows.",
      ),
      columns.length > 0 && el("div.controls", field("Split by", this.by)),
      this.#sharesOutcome.node,
      this.#shares,
      el("h4", "Sure predictions"),
      form(
        () => this.#loadThreshold(),
        field("Precision wanted, %", this.precision),
        submit("Find the threshold"),
      ),
      this.#threshold.node,
    );
    fill(this.node, userText(question.name, "h3"), this.#scores, this.#details);
  }

  show(question) {
    this.#question = question;
    const { audit } = question;
    this.#details.hidden = Boolean(audit.message);
    const build = () =>
      audit.message ? el("p", audit.message) : [scores(question), question.by_label && byLabel(question)];
    if (refill(this.#scores, [audit, question.curve, question.by_label], build) && !audit.message) {
      this.#loadShares();
      this.#loadThreshold();
    }
  }

  #ask(route, parameters) {
    return request(`${route}?${new URLSearchParams({ question: this.#question.name, ...parameters })}`, null, {
      patient: true,
    });
  }

  async #loadShares() {
    const by = this.by.value;
    const reply = await this.#sharesOutcome.run(() => this.#ask("shares", by && { by }));
    if (reply && by === this.by.value) fill(this.#shares, sharesTable(this.#question, by, reply.groups));
  }

  async #loadThreshold() {
    const reply = await this.#threshold.run(() =>
      this.#ask("threshold", { precision: this.precision.valueAsNumber / 100 }),
    );
    if (reply) this.#threshold.say(thresholdWords(reply));
  }
}

export class QualityView {
  title = "Quality";
  node = el("div");
  #app;
  #sections = new Map();
  #outcome = new Outcome();

  constructor(app) {
    this.#app = app;
  }

  async show() {
    const reply = await this.#outcome.run(() => request("columns"));
    const columns = Object.entries(reply?.columns ?? {}).flatMap(([name, values]) => (values.length ? [name] : []));
    this.#sections = new Map(
      this.#app.server.questions.map((question) => [question.name, new Section(question, columns)]),
    );
    const audit = async () => {
      if (await this.#outcome.run(() => this.#app.change("audit", { count: MORE_AUDITS }))) this.#app.backToLabelling();
    };
    fill(
      this.node,
      el(
        "p.lead",
        "Every fifth question is picked at random and shown without a suggestion. Those audit answers judge the model.",
      ),
      el(
        "div.controls",
        button(`Answer ${MORE_AUDITS} audit questions now`, audit),
        button("Download the report", () => this.#report()),
      ),
      this.#outcome.node,
      [...this.#sections.values()].map(({ node }) => node),
    );
    this.update();
  }

  update() {
    for (const question of this.#app.server.questions) this.#sections.get(question.name)?.show(question);
  }

  #report() {
    const sections = [...this.#sections.values()];
    const by = [...new Set(sections.map((section) => section.by.value).filter(Boolean))];
    const body = { by, precision: sections[0].precision.valueAsNumber / 100 || 0.95 };
    return this.#outcome.run(() => download("report", body, this.#app.server.status.name), "Writing the report…");
  }
}
