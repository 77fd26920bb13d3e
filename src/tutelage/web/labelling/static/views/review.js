// The answers most likely to be slips, and those on which people disagree.

import { newId, request } from "../server/api.js";
import { el, fill, userText } from "../dom.js";
import { describeAnswer, number, plural } from "../words.js";
import { Outcome, button, passage } from "../controls.js";

const words = (value) =>
  value === null ? "not applicable" : typeof value === "number" ? number(value) : describeAnswer(value);

/** A text with a button for each answer that could be final. `options` are pairs of words and an answer. */
export function decision(app, { text, question }, reason, options, decided) {
  const outcome = new Outcome();
  const choose = async (value) => {
    const given = value === null ? { not_applicable: [question] } : { answers: { [question]: value } };
    const body = { text_id: text.id, reason, request_id: newId(), ...given };
    if (!(await outcome.run(() => app.change("answers", body)))) return;
    const undo = async () => {
      if (!(await outcome.run(() => app.change("undo", { of_request: body.request_id, request_id: newId() })))) return;
      choices.hidden = false;
      decided?.();
    };
    const next = item.nextElementSibling?.querySelector(".below:not([hidden]) button");
    choices.hidden = true;
    outcome.say(userText(`Saved as ${words(value)}.`), button("Undo", undo));
    (next ?? outcome.node.querySelector("button")).focus();
    decided?.();
  };
  const choices = el(
    "div.below",
    app.server.questions.length > 1 && userText(question, "span.note"),
    options.map(([title, value]) => button(userText(title(words(value))), () => choose(value))),
    button("Something else", () => outcome.run(() => app.open(text.id, reason)), {}, "button.quiet"),
  );
  const item = el("li", { "data-text-id": text.id }, passage(text), choices, outcome.node);
  return item;
}

export class ReviewView {
  title = "Review";
  node = el("div");
  #app;

  constructor(app) {
    this.#app = app;
  }

  async show() {
    const outcome = new Outcome();
    const lead =
      "A model that had not seen these answers would have given others. The likeliest slips come first; many will just be hard texts.";
    fill(this.node, el("p.lead", lead), outcome.node);
    const reply = await outcome.run(() => request("review", null, { patient: true }), "Looking through the answers…");
    if (!reply) return;
    outcome.say(
      reply.total
        ? `${plural(reply.total, "answer")} in doubt.`
        : "No answer is in doubt. It takes 20 answers to tell.",
    );
    const items = reply.answers.map((doubt) =>
      decision(this.#app, doubt, "review", [
        [(answer) => `Keep ${answer}`, doubt.answer],
        [(answer) => `Change to ${answer}`, doubt.expected],
      ]),
    );
    this.node.append(el("ol.results", items));
    if (reply.total > items.length)
      this.node.append(
        el(
          "div.controls",
          button("Look again", () => this.show()),
        ),
      );
  }
}
