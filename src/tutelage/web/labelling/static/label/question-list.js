// The project's questions under the text. They are built once and then only marked, so that nothing moves.

import { byId, el, fill, keyCap, refill, reveal, userText } from "../dom.js";
import { NOT_APPLICABLE, isRuledOut, suggestionFor } from "../question.js";
import { describeAnswer, number, percent } from "../words.js";
import { Labels } from "./labels.js";
import { Rating } from "./rating.js";

function suggestionWords({ value, confidence }) {
  const guess = typeof value === "number" ? number(value) : describeAnswer(value);
  return [
    el("span", el("span.wide", "Model suggests"), el("span.narrow", "Maybe")),
    userText(guess, "b"),
    typeof confidence === "number" && el("span", percent(confidence)),
  ];
}

export class QuestionList {
  #labelling;
  #rows = [];
  #draft = null;
  #row = null;

  constructor(labelling) {
    this.#labelling = labelling;
  }

  /** The active question's Labels or Rating. */
  get control() {
    return this.#labelling.draft && this.#row?.control;
  }

  show() {
    const { draft, questions } = this.#labelling;
    const shapes = questions.map((each) => [
      each.name,
      each.kind,
      each.labels,
      each.low,
      each.high,
      [...each.descriptions],
      each.only_if,
    ]);
    refill(byId("questions"), shapes, () => {
      this.#rows = questions.map((question, index) => this.#build(question, `question-${index}`, questions.length > 1));
      return this.#rows.map((row) => row.node);
    });
    byId("questions").classList.toggle("several", questions.length > 1);
    if (!draft) {
      this.#draft = null;
      return;
    }

    const current = this.#rows[questions.indexOf(draft.active)];
    const moved = draft !== this.#draft || current !== this.#row;
    for (const row of this.#rows) {
      if (draft !== this.#draft) row.control.reset();
      this.#mark(row, draft, row === current);
    }
    this.#draft = draft;
    this.#row = current;
    if (!moved) return;
    reveal(current.node, byId("questions"));
    if (!document.activeElement?.closest("dialog, #recent, #view")) this.focus(false);
  }

  /** Gives the keyboard to the active question. Unless `always`, a button that someone tabbed to keeps it. */
  focus(always = true) {
    // On a narrow screen the focus may be coming back from below the fold.
    if (always) scrollTo({ top: 0 });
    if (!this.control) return byId("label-view").focus({ preventScroll: true });
    const { node, control } = this.#row;
    const held = document.activeElement;
    if (!always && held?.matches("button") && (node.contains(held) || held.closest("#actions"))) return;
    // On a phone, focusing a field would cover the text with the keyboard.
    const toField = control.wantsField && (held === control.field || !matchMedia("(pointer: coarse)").matches);
    (toField ? control.field : node).focus({ preventScroll: true });
  }

  /** Takes the keyboard out of a field, so that letters are shortcuts again. */
  leaveField() {
    this.#row.node.focus({ preventScroll: true });
  }

  #build(question, id, several) {
    const labelling = this.#labelling;
    const control = new (question.kind === "rating" ? Rating : Labels)(question, labelling, id);
    const suggestion = el("p.suggestion");
    const onclick = () => labelling.answer(question, NOT_APPLICABLE);
    const attributes = { type: "button", "aria-label": "Not applicable", "aria-keyshortcuts": "N", onclick };
    const words = [el("span.wide", "Not applicable"), el("span.narrow", "N/A")];
    const inapplicable = several && el("button.quiet.inapplicable", attributes, words, keyCap("N"));
    // "label" is the name that a question gets when the user gave it none.
    const name = !several && question.name === "label" && question.kind === "choice" ? "Choose a label" : question.name;
    const title = el("h2", { id, dir: "auto", onclick: () => labelling.activate(question) }, name);
    const node = el("section.question", { role: "group", tabindex: -1, "aria-labelledby": id });
    fill(node, el("header", title, suggestion, inapplicable), control.nodes, control.action);
    // Keys go to the active question, so it follows the focus.
    node.addEventListener("focusin", (event) => {
      if (!labelling.draft || labelling.draft.active.name === question.name) return;
      labelling.activate(question);
      event.target.focus({ preventScroll: true });
    });
    return { question, control, node, suggestion, inapplicable };
  }

  #mark({ question, control, node, suggestion, inapplicable }, draft, active) {
    control.show(draft);
    const value = draft.answers.get(question.name);
    node.setAttribute("aria-current", active);
    node.inert = isRuledOut(question, draft.answers);
    node.classList.toggle("answered", value !== undefined);
    if (inapplicable) inapplicable.setAttribute("aria-pressed", value === NOT_APPLICABLE);
    const guess = suggestionFor(draft.text, question);
    const takeable = control.enterTakesSuggestion && value === undefined;
    // In a long list the chosen labels may be scrolled out of sight, so they are named here.
    const chosen = question.kind === "multi" ? draft.ticks(question) : typeof value === "string" ? [value] : [];
    const named = control.wantsField ? chosen : [];
    refill(suggestion, [guess, takeable, named], () => {
      if (named.length) return [el("span", "Chosen"), userText(named.join(", "), "b")];
      if (!guess || !takeable) return guess && suggestionWords(guess);
      const onclick = () => this.#labelling.answer(question, guess.value);
      return el("button", { type: "button", tabindex: -1, onclick }, suggestionWords(guess), keyCap("Enter"));
    });
  }
}
