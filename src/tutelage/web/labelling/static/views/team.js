// Personal links, overlap, agreement, and disagreements to settle. It follows the work while it is on screen.

import { EditForm, Outcome, button, field, form, input, select, submit, table } from "../controls.js";
import { el, fill, refill, setText } from "../dom.js";
import { copyable } from "../label/screens.js";
import { patientRequest, request } from "../server/api.js";
import { number, plural, range } from "../words.js";
import { DecisionList } from "./decisions.js";

const PAGE = 25;
const LOCAL_ONLY = "Links work on this machine only. For others to use them, start the server with --host 0.0.0.0.";

function entryFor({ text, question, answers }) {
  const sides = Map.groupBy(answers, ({ value }) => JSON.stringify(value));
  const options = [...sides.values()].map((side) => [
    (words) => `${words} (${side.map(({ annotator }) => annotator).join(", ")})`,
    side[0].value,
  ]);
  return { key: JSON.stringify([text.id, question, answers]), text, question, options };
}

function coefficient(interval) {
  if (interval.estimate === null) return "not defined yet";
  const format = (value) => value.toFixed(2);
  return [format(interval.estimate), interval.low !== null && el("span.note", ` (${range(interval, format)})`)];
}

function agreementTables(agreement) {
  const questions = Object.entries(agreement);
  const rows = questions.map(([name, found]) => [name, coefficient(found.alpha_interval), number(found.texts)]);
  const pairs = questions.flatMap(([name, found]) =>
    found.pairs.map(({ coders, kappa, texts }) => [name, coders.join(" and "), coefficient(kappa), number(texts)]),
  );
  return [
    table("Agreement by question", ["Question", "Krippendorff’s alpha", "Texts with several answers"], rows),
    pairs.length > 0 && table("Agreement by pair", ["Question", "Pair", "Cohen’s kappa", "Texts in common"], pairs),
  ];
}

export class TeamView {
  title = "Team";
  #app;
  #team = null;
  /** The revision of the answers that the last request was made at. */
  #revision = null;
  #round = 0;
  #pages = 1;
  #loading = new Outcome();
  #outcome = new Outcome();
  #people = el("div");
  #link = el("div");
  #reach = el("p.note");
  #agreement = el("div");
  #unsettled = el("p");
  #perText = input("", { type: "number", min: 1, max: 20, required: "" });
  #percent = input("", { type: "number", min: 0.1, max: 100, step: "any", required: "" });
  #overlap;
  #list;
  #body;

  constructor(app) {
    this.#app = app;
    const showMore = () => {
      this.#pages++;
      return this.#load();
    };
    this.#list = new DecisionList(app, "settled", showMore, () => this.#load());
    this.#overlap = new EditForm(
      () =>
        app.change("team/overlap", {
          annotators: this.#perText.valueAsNumber,
          share: this.#percent.valueAsNumber / 100,
        }),
      field("People per text", this.#perText),
      field("For this % of the texts", this.#percent),
      submit("Set the overlap"),
    );
    const scale = "1 is perfect agreement, and 0 is chance. Ranges are 95% intervals. Below 0.67, the guidelines usually need work.";
    this.#body = el(
      "div",
      { hidden: "" },
      el(
        "section.panel",
        el("h3", "People"),
        this.#people,
        this.#invitation(),
        this.#outcome.node,
        this.#link,
        this.#reach,
      ),
      el("section.panel", el("h3", "Agreement"), this.#overlap.node, this.#agreement, el("p.note", scale)),
      el("h3", "Disagreements"),
      this.#unsettled,
      this.#list.node,
    );
    this.node = el("div", this.#loading.node, this.#body);
  }

  show() {
    fill(this.#link);
    this.#list.clear();
    this.#pages = 1;
    this.#load();
  }

  update() {
    if (this.#team && this.#revision !== this.#app.server.status.revision) this.#load();
  }

  async #load() {
    const round = ++this.#round;
    this.#revision = this.#app.server.status.revision;
    const page = (_, at) => patientRequest(`team?count=${PAGE}&offset=${at * PAGE}`);
    const pages = await this.#loading.run(() => Promise.all(Array.from({ length: this.#pages }, page)));
    if (!pages || round !== this.#round) return;
    const { people, address, overlap, agreement, unsettled } = (this.#team = pages[0]);
    this.#body.hidden = false;
    refill(this.#people, people, () => people.length > 0 && this.#peopleTable(people));
    setText(this.#reach, address ? "" : LOCAL_ONLY);
    if (!this.#overlap.unsaved)
      [this.#perText.value, this.#percent.value] = [overlap.annotators, Math.round(overlap.share * 1000) / 10];
    refill(this.#agreement, agreement, () => agreementTables(agreement));
    setText(this.#unsettled, unsettled ? `${plural(unsettled, "disagreement")} to settle.` : "Nothing to settle.");
    const entries = pages.flatMap(({ disagreements }) => disagreements.map(entryFor));
    this.#list.clear(new Set(entries.map(({ key }) => key)));
    this.#list.add(entries, unsettled);
  }

  #peopleTable(people) {
    const rows = people.map(({ name, role, revoked, texts }) => [
      name,
      revoked ? "revoked" : (role ?? "no personal link"),
      number(texts),
      role && !revoked && button("Revoke", () => this.#revoke(name), { "aria-label": `Revoke ${name}` }),
    ]);
    return table("People", ["Name", "Link", "Texts answered", "Action"], rows);
  }

  async #revoke(name) {
    if (!confirm(`Revoke the link of “${name}”? Their page locks at once. Their saved answers stay.`)) return;
    if (!(await this.#outcome.run(() => request("team/revoke", { name })))) return;
    fill(this.#link);
    await this.#load();
  }

  #invitation() {
    const nameInput = input("", { required: "" });
    const role = select([
      ["annotator", "Annotator"],
      ["owner", "Owner"],
    ]);
    const invite = async () => {
      const name = nameInput.value.trim();
      const same = (person) => person.name.localeCompare(name, "en", { sensitivity: "accent" }) === 0;
      const hasLink = this.#team.people.some((person) => same(person) && person.role && !person.revoked);
      if (hasLink && !confirm(`“${name}” has a link already. Replace it? The old one stops working at once.`)) return;
      const reply = await this.#outcome.run(() => request("team/invite", { name, role: role.value }));
      if (!reply) return;
      const link = `${this.#team.address ?? location.origin + location.pathname.slice(0, -1)}/#token=${reply.token}`;
      fill(this.#link, copyable(`The link for ${name}. It is shown only now.`, link));
      nameInput.value = "";
      await this.#load();
    };
    return form(invite, field("Name", nameInput), field("Role", role), submit("Make a link", "button.primary"));
  }
}
