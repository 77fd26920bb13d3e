// The earlier answers that a new or redefined label most likely touches.

import { Outcome, button } from "../controls.js";
import { el, setText } from "../dom.js";
import { patientRequest } from "../server/api.js";
import { plural } from "../words.js";
import { DecisionList } from "./decisions.js";

/** A skipped text has no answer to keep. */
const entryFor = ({ text, question, answer, expected }) => ({
  key: JSON.stringify([text.id, question]),
  text,
  question,
  options:
    answer === null
      ? [[(words) => `Skipped: answer ${words}`, expected]]
      : [
          [(words) => `Keep ${words}`, answer],
          [(words) => `Change to ${words}`, expected],
        ],
});

export class SecondLooks {
  #app;
  #lead = el("p.lead");
  #outcome = new Outcome();
  #list;
  #unlisted = 0;
  #section;
  node = el("div");

  constructor(app) {
    this.#app = app;
    this.#list = new DecisionList(
      app,
      "review",
      () => this.#load(),
      () => this.#showCount(),
    );
    const dismiss = button("Leave the rest as they are", () => this.#dismiss());
    this.#section = el(
      "section",
      el("h3", "Since the labels changed"),
      this.#lead,
      this.#list.node,
      el("div.controls", dismiss),
      el("h3", "Possible slips"),
    );
  }

  show() {
    this.#list.clear();
    this.node.replaceChildren();
    this.#load();
  }

  async #load() {
    const route = `second-looks?offset=${this.#list.undecided}`;
    const slow = setTimeout(() => this.node.prepend(this.#outcome.node), 500);
    const reply = await this.#outcome.run(() => patientRequest(route), "Holding earlier answers against the labels…");
    clearTimeout(slow);
    if (!reply) return this.node.prepend(this.#outcome.node);
    this.#outcome.node.remove();
    this.#list.add(reply.answers.map(entryFor), reply.total);
    this.#unlisted = Math.max(0, reply.total - this.#list.undecided);
    this.#showCount();
    if (reply.total && !this.#section.isConnected) this.node.append(this.#section);
  }

  #showCount() {
    const left = plural(this.#unlisted + this.#list.undecided, "earlier answer");
    setText(this.#lead, `${left} may be touched by a label that is new, or has a new description.`);
  }

  async #dismiss() {
    const done = await this.#outcome.run(() => this.#app.change("second-looks/dismiss", {}));
    this.node[done ? "replaceChildren" : "prepend"](this.#outcome.node);
  }
}
