// Searching and listing texts, and ticking them to be labelled together.

import {
  Outcome,
  button,
  checkbox,
  chips,
  field,
  form,
  input,
  passage,
  remark,
  rowFacts,
  same,
  select,
  setOptions,
  submit,
  wideField,
} from "../controls.js";
import { el, fill, userText } from "../dom.js";
import { patientRequest, request } from "../server/api.js";
import { excerpt, number, plural } from "../words.js";
import { BulkAnswers } from "./bulk.js";

const PAGE = 50;
const STATES = [
  ["", "All texts"],
  ["open", "Not answered"],
  ["answered", "Answered"],
  ["skipped", "Skipped"],
  ["flagged", "Flagged"],
  ["noted", "With a note"],
];

const MODES = [
  ["words", "Words"],
  ["meaning", "Meaning"],
];

export class TextsView {
  title = "Texts";

  #app;
  #words = input("", { type: "search" });
  #mode = select(MODES, "words", { onchange: () => this.#search() });
  #state = select(STATES, "", { onchange: () => this.#search() });
  #column = select([], "", { onchange: () => this.#changeColumn() });
  #value = input("", { list: "column-values" });
  #columnFields = [field("Column", this.#column), field("Has the value", this.#value)];
  #usualValues = el("datalist", { id: "column-values" });
  #columns = new Map();
  #like = null;
  #offset = 0;
  #round = 0;
  #ids = [];
  /** Ticks outlast turning the page and searching again. */
  #ticked = new Set();
  #all = checkbox(false, {
    "aria-label": "Select all on this page",
    onchange: () => this.#tick(this.#ids, this.#all.checked),
  });
  #found = new Outcome();
  #selected = el("span");
  #untick = button("Clear the selection", () => this.#tick([...this.#ticked], false), {}, "button.quiet");
  #answers;
  #bar;
  #list = el("ol.results");
  #pages = el("div.controls");

  constructor(app) {
    this.#app = app;
    this.#answers = new BulkAnswers(app, this.#ticked, () => this.#load());
    this.#bar = el(
      "div.bulk",
      { hidden: "" },
      el("label.tick", this.#all, this.#selected),
      this.#untick,
      this.#answers.node,
    );
    const fields = [wideField("Search", this.#words), field("By", this.#mode), field("Show", this.#state)];
    this.node = el(
      "div",
      form(() => this.#search(), fields, this.#columnFields, this.#usualValues, submit("Search", "button.primary")),
      this.#found.node,
      el("div.sticky", this.#bar, this.#answers.outcome.node),
      this.#list,
      this.#pages,
    );
  }

  /** The next showing lists the texts that resemble this one. */
  moreLike(text) {
    this.#like = text;
    this.#offset = 0;
    this.#words.value = "";
  }

  async show() {
    const { questions, status } = this.#app.server;
    const reply = await this.#answers.outcome.run(() => request("columns"));
    this.#columns = new Map(Object.entries(reply?.columns ?? {}));
    const byAnswer = status.you.role === "owner" || status.overlap === 1 ? questions : [];
    const labels = byAnswer.flatMap(({ name, labels = [], retired = [] }) =>
      [...labels, ...retired].map((label) => [
        JSON.stringify([name, label]),
        questions.length > 1 ? `${name}: ${label}` : `Labelled ${label}`,
      ]),
    );
    const predicted = byAnswer.flatMap(({ name, labels = [] }) =>
      labels.map((label) => [
        JSON.stringify([name, null, label]),
        `Predicted ${questions.length > 1 ? `${name}: ` : ""}${label}`,
      ]),
    );
    setOptions(this.#state, [...STATES, ...labels, ...predicted]);
    setOptions(this.#column, [["", "Any"], ...same([...this.#columns.keys()])]);
    for (const node of this.#columnFields) node.hidden = !this.#columns.size;
    this.#offerValues();
    if (!this.node.contains(document.activeElement)) this.#words.focus();
    await this.#load();
  }

  #offerValues() {
    fill(
      this.#usualValues,
      (this.#columns.get(this.#column.value) ?? []).map((value) => el("option", { value })),
    );
    this.#value.disabled = !this.#column.value;
  }

  #changeColumn() {
    this.#value.value = "";
    this.#offerValues();
    if (!this.#column.value) this.#search();
  }

  /** It does not wait for the reply, so that a new search can overtake a slow one. */
  #search() {
    if (this.#mode.value === "meaning" && this.#words.value.trim()) this.#like = null;
    this.#offset = 0;
    this.#answers.outcome.say();
    this.#load();
  }

  #query() {
    const state = this.#state.value;
    const [question, label, predicted] = state.startsWith("[") ? JSON.parse(state) : [];
    return {
      [this.#mode.value]: this.#words.value.trim() || null,
      like: this.#like?.id,
      where: this.#column.value ? { [this.#column.value]: this.#value.value } : {},
      state: question === undefined ? state || null : null,
      question,
      label,
      predicted,
      offset: this.#offset,
      count: PAGE,
    };
  }

  async #load() {
    const round = ++this.#round;
    const reply = await this.#found.run(() => patientRequest("search", this.#query()), "Searching…");
    if (round !== this.#round) return;
    const { total = 0, texts = [] } = reply ?? {};
    // Labelling the last page of unanswered texts leaves nothing on it.
    if (reply && !texts.length && this.#offset > 0) {
      this.#offset = Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE;
      return this.#load();
    }
    this.#ids = texts.map(({ id }) => id);
    const forget = () => {
      this.#like = null;
      this.#search();
    };
    const like = this.#like && [", the most like ", userText(excerpt(this.#like.text, 70), "q"), " first"];
    const { encoded, texts: all, encoder } = this.#app.server.status;
    const { meaning, predicted } = this.#query();
    const ranked = this.#like || meaning || predicted;
    const order = !total ? ". A label needs some answers before the model predicts it." : ", the likeliest first";
    const surest = predicted && ` with no answer yet${this.#like || meaning ? "" : order}`;
    const partial =
      ranked && encoder.state === "encoding" && ` · ${number(encoded)} of ${number(all)} are encoded so far`;
    if (reply) this.#found.say(el("span", plural(total, "text"), surest, like, partial), like && button("Clear", forget));
    const turn = (words, step) =>
      button(words, async () => {
        this.#offset += step;
        await this.#load();
        this.#all.focus();
        this.node.scrollIntoView();
      });
    fill(this.#pages, this.#offset > 0 && turn("Earlier", -PAGE), this.#offset + PAGE < total && turn("Further", PAGE));
    fill(
      this.#list,
      texts.map((text) => this.#item(text)),
    );
    this.#showTicks();
  }

  #item(text) {
    const box = checkbox(false, {
      "aria-label": `Select: ${excerpt(text.text, 60)}`,
      onchange: () => this.#tick([text.id], box.checked),
    });
    const notes = [{ annotator: null, ...text }, ...text.others_notes].filter(({ flagged, note }) => flagged || note);
    const similar = () => {
      this.moreLike(text);
      this.#load();
    };
    return el(
      "li",
      { "data-text-id": text.id },
      el("label", box, passage(text)),
      rowFacts(text),
      notes.map(remark),
      el(
        "div.below",
        el("span.chips", chips(text, this.#app.server.questions)),
        button("More like this", similar, {}, "button.quiet"),
        button("Open", () => this.#answers.outcome.run(() => this.#app.open(text.id)), {}, "button.quiet"),
      ),
    );
  }

  #tick(ids, ticked) {
    for (const id of ids) this.#ticked[ticked ? "add" : "delete"](id);
    this.#showTicks();
  }

  #showTicks() {
    const ticks = this.#ids.map((id) => this.#ticked.has(id));
    this.#list.querySelectorAll("input").forEach((box, at) => (box.checked = ticks[at]));
    const [count, here] = [this.#ticked.size, ticks.filter(Boolean).length];
    this.#all.checked = here > 0 && here === ticks.length;
    this.#all.indeterminate = here > 0 && !this.#all.checked;
    this.#bar.hidden = !ticks.length && !count;
    this.#untick.hidden = count === here;
    const elsewhere = count > here && `, ${number(count - here)} of them not on this page`;
    fill(this.#selected, count ? `${number(count)} selected` : "Select all on this page", elsewhere);
    this.#answers.update();
  }
}
