// The answers most likely to be slips.

import { Outcome } from "../controls.js";
import { el } from "../dom.js";
import { patientRequest } from "../server/api.js";
import { plural } from "../words.js";
import { DecisionList } from "./decisions.js";
import { SecondLooks } from "./second-looks.js";

const LEAD =
  "A model that had not seen these answers would have given others. The likeliest slips come first; many will just be hard texts.";

const entryFor = ({ text, question, answer, expected }) => ({
  key: JSON.stringify([text.id, question]),
  text,
  question,
  options: [
    [(words) => `Keep ${words}`, answer],
    [(words) => `Change to ${words}`, expected],
  ],
});

export class ReviewView {
  title = "Review";
  #outcome = new Outcome();
  #list;
  #secondLooks;
  /** How many answers are in doubt beyond those in the list. */
  #unlisted = 0;

  constructor(app) {
    this.#list = new DecisionList(
      app,
      "review",
      () => this.#load(),
      () => this.#showCount(),
    );
    this.#secondLooks = new SecondLooks(app);
    this.node = el("div", this.#secondLooks.node, el("p.lead", LEAD), this.#outcome.node, this.#list.node);
  }

  show() {
    this.#secondLooks.show();
    this.#list.clear();
    this.#load();
  }

  async #load() {
    const route = `review?offset=${this.#list.undecided}`;
    const reply = await this.#outcome.run(() => patientRequest(route), "Looking through the answers…");
    if (!reply) return;
    this.#list.add(reply.answers.map(entryFor), reply.total);
    this.#unlisted = Math.max(0, reply.total - this.#list.undecided);
    if (reply.total) this.#showCount();
    else this.#outcome.say("No answer is in doubt. It takes 20 answers to tell.");
  }

  #showCount() {
    this.#outcome.say(`${plural(this.#unlisted + this.#list.undecided, "answer")} in doubt.`);
  }
}
