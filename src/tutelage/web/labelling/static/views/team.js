// Personal links, overlap, agreement, and disagreements to settle.

import { request } from "../server/api.js";
import { el, fill } from "../dom.js";
import { copyable } from "../label/screens.js";
import { number, plural } from "../words.js";
import { Outcome, button, field, form, input, select, submit, table } from "../controls.js";
import { decision } from "./review.js";

export class TeamView {
  title = "Team";
  node = el("div");
  #app;
  #outcome = new Outcome();
  #people = el("div");
  #link = el("div");
  #unsettled = el("p");

  constructor(app) {
    this.#app = app;
  }

  async show() {
    fill(this.node, this.#outcome.node);
    fill(this.#link);
    const team = await this.#refresh();
    if (!team) return;
    const local = "Links work on this machine only. For others to use them, start the server with --host 0.0.0.0.";
    const agreement = Object.entries(team.agreement).map(([name, { alpha, texts }]) => [
      name,
      alpha === null ? "not defined yet" : alpha.toFixed(2),
      number(texts),
    ]);
    fill(
      this.node,
      el(
        "section.panel",
        el("h3", "People"),
        this.#people,
        this.#invitation(team),
        this.#outcome.node,
        this.#link,
        !team.address && el("p.note", local),
      ),
      el(
        "section.panel",
        el("h3", "Agreement"),
        this.#overlap(team.overlap),
        table("Agreement by question", ["Question", "Krippendorff’s alpha", "Texts with several answers"], agreement),
        el("p.note", "1 is perfect agreement, and 0 is chance. Below 0.67, the guidelines usually need work."),
      ),
      el("h3", "Disagreements"),
      this.#unsettled,
      el(
        "ol.results",
        team.disagreements.map((each) => this.#disagreement(each)),
      ),
      team.unsettled > team.disagreements.length &&
        el(
          "div.controls",
          button("Look again", () => this.show()),
        ),
    );
  }

  async #refresh() {
    const team = await this.#outcome.run(() => request("team", null, { patient: true }));
    if (!team) return null;
    const rows = team.people.map(({ name, role, revoked, texts }) => [
      name,
      revoked ? "revoked" : (role ?? "no personal link"),
      number(texts),
      role && !revoked && button("Revoke", () => this.#revoke(name), { "aria-label": `Revoke ${name}` }),
    ]);
    fill(this.#people, rows.length > 0 && table("People", ["Name", "Link", "Texts answered", "Action"], rows));
    fill(
      this.#unsettled,
      team.unsettled ? `${plural(team.unsettled, "disagreement")} to settle.` : "Nothing to settle.",
    );
    return team;
  }

  async #revoke(name) {
    if (!(await this.#outcome.run(() => request("team/revoke", { name })))) return;
    fill(this.#link);
    await this.#refresh();
  }

  #invitation({ address }) {
    const name = input("", { required: "" });
    const role = select([
      ["annotator", "Annotator"],
      ["owner", "Owner"],
    ]);
    const invite = async () => {
      const reply = await this.#outcome.run(() => request("team/invite", { name: name.value, role: role.value }));
      if (!reply) return;
      const purpose = `The link for ${name.value}. It is shown only now, and replaces any earlier one.`;
      fill(this.#link, copyable(purpose, `${address ?? location.origin}/#token=${reply.token}`));
      name.value = "";
      await this.#refresh();
    };
    return form(
      invite,
      field("Name", name),
      field("Role", role),
      submit("Make a link", "button.primary"),
    );
  }

  #overlap({ annotators, share }) {
    const outcome = new Outcome();
    const people = input(annotators, { type: "number", min: 1, max: 20, required: "" });
    const part = input(Math.round(share * 1000) / 10, {
      type: "number",
      min: 0.1,
      max: 100,
      step: "any",
      required: "",
    });
    const save = async () => {
      const body = { annotators: people.valueAsNumber, share: part.valueAsNumber / 100 };
      if (await outcome.run(() => this.#app.change("team/overlap", body))) outcome.say("Saved.");
    };
    const go = submit("Set the overlap");
    return [form(save, field("People per text", people), field("For this % of the texts", part), go), outcome.node];
  }

  #disagreement(each) {
    const sides = Map.groupBy(each.answers, ({ value }) => JSON.stringify(value));
    const options = [...sides.values()].map((side) => [
      (answer) => `${answer} (${side.map(({ annotator }) => annotator).join(", ")})`,
      side[0].value,
    ]);
    return decision(this.#app, each, "settled", options, () => this.#refresh());
  }
}
