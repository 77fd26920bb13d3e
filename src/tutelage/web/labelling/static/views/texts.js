// Search, lists, and labelling many texts at once.

import { newId, request } from "../server/api.js";
import { el, fill, userText } from "../dom.js";
import { describeAnswer, excerpt, number, plural } from "../words.js";
import { Outcome, button, checkbox, chips, field, form, input, passage, same, select, submit } from "../controls.js";

const PAGE = 50;
const STATES = [
  ["", "All texts"],
  ["open", "Not answered"],
  ["answered", "Answered"],
  ["skipped", "Skipped"],
  ["flagged", "Flagged"],
  ["noted", "With a note"],
];

export class TextsView {
  title = "Texts";
  node = el("div");

  #app;
  #words = input("", { type: "search" });
  #mode = select(
    [
      ["words", "Words"],
      ["meaning", "Meaning"],
    ],
    "words",
    { onchange: () => this.#search() },
  );
  #state = null;
  #column = null;
  #value = input("", { list: "column-values" });
  #values = new Map();
  #like = null;
  #offset = 0;
  #round = 0;
  #texts = [];
  #ticked = new Set();
  #all = checkbox(false, { onchange: () => this.#tickAll() });
  #outcome = new Outcome();
  #found = new Outcome();
  #selected = el("span");
  #answers = el("div.controls");
  #bulk = el("div.bulk", el("label.tick", this.#all, this.#selected), this.#answers);
  #list = el("ol.results");
  #pages = el("div.controls");

  constructor(app) {
    this.#app = app;
  }

  /** The next showing lists the texts that resemble this one. */
  moreLike(text) {
    this.#like = text;
    this.#offset = 0;
    this.#words.value = "";
  }

  async show() {
    const { questions, status } = this.#app.server;
    const reply = await this.#outcome.run(() => request("columns"));
    this.#values = new Map(Object.entries(reply?.columns ?? {}));
    const byAnswer = status.you.role === "owner" || status.overlap === 1 ? questions : [];
    const labels = byAnswer.flatMap(({ name, labels = [], retired = [] }) =>
      [...labels, ...retired].map((label) => [
        JSON.stringify([name, label]),
        questions.length > 1 ? `${name}: ${label}` : `Labelled ${label}`,
      ]),
    );
    const suggestions = el("datalist", { id: "column-values" });
    const offerValues = () => {
      fill(
        suggestions,
        (this.#values.get(this.#column.value) ?? []).map((value) => el("option", { value })),
      );
      this.#value.disabled = !this.#column.value;
    };
    this.#state = select([...STATES, ...labels], this.#state?.value, { onchange: () => this.#search() });
    this.#column = select([["", "Any"], ...same([...this.#values.keys()])], this.#column?.value, {
      onchange: () => {
        this.#value.value = "";
        offerValues();
        if (!this.#column.value) this.#search();
      },
    });
    offerValues();
    const wanted = field("Search", this.#words);
    wanted.classList.add("grow");
    const filters = this.#values.size > 0 && [
      field("Column", this.#column),
      field("Has the value", this.#value),
      suggestions,
    ];
    const go = submit("Search", "button.primary");
    fill(
      this.node,
      form(() => this.#search(), wanted, field("By", this.#mode), field("Show", this.#state), filters, go),
      this.#found.node,
      el("div.sticky", this.#bulk, this.#outcome.node),
      this.#list,
      this.#pages,
    );
    this.#words.focus();
    await this.#load();
  }

  #search() {
    if (this.#mode.value === "meaning" && this.#words.value.trim()) this.#like = null;
    this.#offset = 0;
    this.#outcome.say();
    return this.#load();
  }

  #query() {
    const state = this.#state.value;
    const [question, label] = state.startsWith("[") ? JSON.parse(state) : [];
    return {
      [this.#mode.value]: this.#words.value.trim() || null,
      like: this.#like?.id,
      where: this.#column.value ? { [this.#column.value]: this.#value.value } : {},
      state: question === undefined ? state || null : null,
      question,
      label,
      offset: this.#offset,
      count: PAGE,
    };
  }

  async #load() {
    const round = ++this.#round;
    const reply = await this.#found.run(() => request("search", this.#query(), { patient: true }), "Searching…");
    if (round !== this.#round) return;
    const { total = 0, texts = [] } = reply ?? {};
    this.#texts = texts;
    this.#ticked.clear();
    const forget = () => {
      this.#like = null;
      this.#search();
    };
    const like = this.#like && [", the most like ", userText(excerpt(this.#like.text, 70), "q"), " first"];
    const { encoded, texts: all, encoder } = this.#app.server.status;
    const ranked = this.#like || this.#query().meaning;
    const partial =
      ranked && encoder.state === "encoding" && ` · ${number(encoded)} of ${number(all)} are encoded so far`;
    if (reply) this.#found.say(el("span", plural(total, "text"), like, partial), like && button("Clear", forget));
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
    this.#showBulk();
  }

  #item(text) {
    const box = checkbox(false, {
      "aria-label": `Select: ${excerpt(text.text, 60)}`,
      onchange: () => {
        this.#ticked[box.checked ? "add" : "delete"](text.id);
        this.#showBulk();
      },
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
      notes.map(({ annotator, flagged, note }) =>
        el("p.remark", annotator && userText(`${annotator}: `), flagged && el("b", "Flagged. "), userText(note)),
      ),
      el(
        "div.below",
        el("span.chips", chips(text, this.#app.server.questions)),
        button("More like this", similar, {}, "button.quiet"),
        button("Open", () => this.#outcome.run(() => this.#app.open(text.id)), {}, "button.quiet"),
      ),
    );
  }

  #tickAll() {
    this.#ticked = new Set(this.#all.checked ? this.#texts.map(({ id }) => id) : []);
    for (const box of this.#list.querySelectorAll("input")) box.checked = this.#all.checked;
    this.#showBulk();
  }

  #showBulk() {
    const count = this.#ticked.size;
    this.#all.checked = count > 0 && count === this.#texts.length;
    this.#all.indeterminate = count > 0 && !this.#all.checked;
    this.#bulk.hidden = !this.#texts.length;
    fill(this.#selected, count ? `${number(count)} selected` : "Select all on this page");
    fill(this.#answers, count > 0 && this.#app.server.questions.map((question) => this.#answerFor(question)));
  }

  #answerFor(question) {
    const { name, kind, labels, low, high } = question;
    const title = this.#app.server.questions.length > 1 ? name : "Label as";
    const give = (value) => this.#answerAll(name, value);
    if (kind === "choice" && labels.length <= 8)
      return el(
        "div.controls",
        userText(title),
        labels.map((label) => button(userText(label), () => give(label))),
      );
    const named = { "aria-label": `Answer to ${name}`, required: "" };
    const control =
      kind === "rating"
        ? input("", { type: "number", min: low, max: high, step: "any", ...named })
        : select(same(labels), null, { multiple: kind === "multi" ? "" : null, ...named });
    const value = () =>
      ({ rating: control.valueAsNumber, choice: control.value })[kind] ??
      [...control.selectedOptions].map((option) => option.value);
    return form(() => give(value()), userText(title), control, submit("Apply"));
  }

  async #answerAll(name, value) {
    const ids = [...this.#ticked];
    const body = { text_ids: ids, answers: { [name]: value }, request_id: newId() };
    const stored = await this.#outcome.run(() => this.#app.change("answers/many", body), "Saving…");
    if (!stored) return;
    const id = newId();
    const undo = async () => {
      const reply = await this.#outcome.run(() =>
        this.#app.change("undo", { of_request: body.request_id, request_id: id }),
      );
      if (reply)
        this.#outcome.say(reply.text ? "Undone." : "There was nothing to undo, or someone has answered since.");
      await this.#load();
    };
    await this.#load();
    const back = button("Undo", undo);
    const [texts, answer] = [plural(ids.length, "text"), describeAnswer(value)];
    const words = stored.overruled
      ? `Your vote for ${answer} is recorded, but other people’s answers overrule it on ${number(stored.overruled)} of ${texts}.`
      : `Saved ${texts} as ${answer}.`;
    this.#outcome.say(userText(words), back);
    back.focus({ preventScroll: true });
  }
}
