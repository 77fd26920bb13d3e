// How good the model is, whether to go on, and what the corpus holds.

import { Outcome, button, field, form, precisionInput, same, select, submit, table } from "../controls.js";
import { arrange, el, fill, refill, reuse, userText } from "../dom.js";
import { exportedFigure } from "../exported.js";
import { claim, goalSpec, roughly } from "../goals/wording.js";
import { patientRequest, request } from "../server/api.js";
import { headline, number, plural, points, range } from "../words.js";
import { curve } from "./curve.js";
import { Guesses } from "./guesses.js";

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
      el("h4", "The fast model, on texts that it has not seen"),
      el("p", el("b", format(interval.estimate)), ` ${title}`),
      el("p", `95% interval: ${range(interval, format)}, from ${plural(question.audit.answers, "audit answer")}.`),
      question.baseline && el("p", question.baseline.message),
      question.advice && el("p.advice", question.advice.message),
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

function thresholdWords({ message, confidence, precision, covered, covered_with_answers: all }) {
  if (confidence === null) return message;
  return (
    `An estimate, not a guarantee: predictions with a confidence of ${points(confidence)} or more are right ` +
    `${points(precision.estimate)} of the time ` +
    `(${range(precision, points)}). That covers ${points(covered)} of the unanswered texts, and with your answers ${points(all)} of all.`
  );
}

/** One question's part of the view. Its controls outlive new figures. */
class QuestionQuality {
  node = el("section.panel");
  #scores = el("div");
  #details = el("div");
  #shares = el("div");
  #sharesOutcome = new Outcome();
  #threshold = new Outcome();
  #certifying = el("div");
  #certifyingOutcome = new Outcome();
  #app;
  #question;
  precision = precisionInput();

  constructor(app, question, columns) {
    this.#app = app;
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
      form(() => this.#loadThreshold(), field("Precision wanted, %", this.precision), submit("Find the threshold")),
      this.#threshold.node,
      this.#certifying,
      this.#certifyingOutcome.node,
    );
    fill(this.node, userText(question.name, "h3"), this.#scores, this.#details);
  }

  show(question) {
    this.#question = question;
    const { audit, caveats } = question;
    this.#details.hidden = Boolean(audit.message);
    const build = () => [
      exportedFigure(question),
      audit.message ? el("p", audit.message) : scores(question),
      caveats.map((sentence) => el("p.caveat", sentence)),
      !audit.message && question.by_label && byLabel(question),
    ];
    if (refill(this.#scores, question, build) && !audit.message) {
      this.#loadShares();
      this.#loadThreshold();
    }
  }

  #ask(route, parameters) {
    return patientRequest(`${route}?${new URLSearchParams({ question: this.#question.name, ...parameters })}`);
  }

  async #loadShares() {
    const by = this.by.value;
    const reply = await this.#sharesOutcome.run(() => this.#ask("shares", by && { by }));
    if (reply && by === this.by.value) fill(this.#shares, sharesTable(this.#question, by, reply.groups));
  }

  async #loadThreshold() {
    if (!this.precision.validity.valid) return;
    const reply = await this.#threshold.run(() =>
      this.#ask("threshold", { precision: this.precision.valueAsNumber / 100 }),
    );
    if (reply) this.#threshold.say(thresholdWords(reply));
    await this.#offerToCertify(this.precision.valueAsNumber);
  }

  async #offerToCertify(percentage) {
    const { name, goal, only_if: condition } = this.#question;
    if (condition) return fill(this.#certifying);
    const begun = goal?.kind === "precision" && goal.target > percentage / 100 - 1e-9;
    if (begun && goal.met) {
      const covered = `That covers ${plural(goal.rows ?? 0, "unanswered row")}.`;
      this.#threshold.say(el("span", el("b", "Certified: "), claim(goal), `. ${covered}`));
      return fill(this.#certifying);
    }
    const spec = goalSpec(name, "precision", percentage);
    const query = new URLSearchParams({ goal: spec });
    const forecast = begun ? goal : await this.#certifyingOutcome.run(() => patientRequest(`forecast?${query}`));
    if (!forecast || percentage !== this.precision.valueAsNumber) return;
    const needs = forecast.answers_left
      ? `That takes about ${roughly(forecast.answers_left, begun ? "more check" : "check")}.`
      : "The model would learn on first, until enough of its predictions are that sure.";
    const start = () => (begun ? this.#app.go("label") : this.#certifyingOutcome.run(() => this.#app.setGoal(spec)));
    const replaces = goal && !begun && " It replaces this question’s goal.";
    const words = begun ? "Go on certifying" : `Certify ${number(percentage)}%`;
    fill(this.#certifying, el("div.controls", button(words, start), el("p.note", needs, replaces)));
  }
}

export class QualityView {
  title = "Quality";
  #app;
  #columns = null;
  #sections = new Map();
  #list = el("div");
  #guesses;
  #outcome = new Outcome();

  constructor(app) {
    this.#app = app;
    this.#guesses = new Guesses(app);
    const audit = async () => {
      if (await this.#outcome.run(() => app.change("audit", { count: MORE_AUDITS }))) app.go("label");
    };
    this.node = el(
      "div",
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
      this.#list,
      this.#guesses.node,
    );
  }

  async show() {
    const reply = await this.#outcome.run(() => request("columns"));
    this.#columns = Object.entries(reply?.columns ?? {}).flatMap(([name, values]) => (values.length ? [name] : []));
    this.#guesses.show(Object.keys(reply?.columns ?? {}));
    this.update();
  }

  update() {
    if (!this.#columns) return;
    this.#guesses.update();
    const { questions } = this.#app.server;
    const keys = questions.map(({ name }) => JSON.stringify([name, this.#columns]));
    this.#sections = reuse(this.#sections, keys, (_, at) => new QuestionQuality(this.#app, questions[at], this.#columns));
    const sections = [...this.#sections.values()];
    sections.forEach((section, at) => section.show(questions[at]));
    arrange(
      this.#list,
      sections.map(({ node }) => node),
    );
  }

  async #report() {
    const { questions, status } = this.#app.server;
    const sections = [...this.#sections.values()];
    this.#outcome.say();
    if (!sections.every(({ precision }) => precision.reportValidity())) return;
    const by = [...new Set(sections.map((section) => section.by.value).filter(Boolean))];
    const wanted = sections.map(({ precision }, at) => [questions[at].name, precision.valueAsNumber / 100]);
    await this.#outcome.download(
      "report",
      { by, precision: Object.fromEntries(wanted) },
      status.name,
      "Writing the report…",
    );
  }
}
