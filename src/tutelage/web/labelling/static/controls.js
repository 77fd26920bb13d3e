// Buttons, forms, tables and the other small pieces that the views share.

import { el, fill, refill, tint, userText } from "./dom.js";
import { oneAtATime } from "./presses.js";
import { storedAnswers } from "./question.js";
import { ApiError, download } from "./server/api.js";
import { describeAnswer, withoutBlankEnds } from "./words.js";

let lastId = 0;

export const button = (words, onclick, attributes = {}, selector = "button.plain") =>
  el(selector, { type: "button", onclick: oneAtATime(onclick), ...attributes }, words);

export const submit = (words, selector = "button.plain") => el(selector, { type: "submit" }, words);

/** A control under its visible name. */
export function field(name, control, hint) {
  control.id ||= `field-${++lastId}`;
  const help = hint && el("p.note", { id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return el("div.entry", el("label", { for: control.id }, name), control, help);
}

/** A field that takes up the rest of its line. */
export function wideField(name, control) {
  const node = field(name, control);
  node.classList.add("grow");
  return node;
}

export const tick = (name, control) => el("label.tick", control, userText(name));

export function input(value = "", attributes = {}) {
  return Object.assign(el("input", { type: "text", dir: "auto", autocomplete: "off", ...attributes }), { value });
}

export const precisionInput = () => input("95", { type: "number", min: 1, max: 99.9, step: "any", required: "" });

export const checkbox = (checked, attributes = {}) =>
  Object.assign(el("input", { type: "checkbox", ...attributes }), { checked });

/** `options` are pairs of a value and its words. The one with `value` is chosen, if it is among them. */
export function setOptions(node, options, value = node.value) {
  const build = () => options.map(([each, words]) => el("option", { value: each }, words));
  if (refill(node, options, build) && options.some(([each]) => each === value)) node.value = value;
}

export function select(options, value, attributes = {}) {
  const node = el("select", attributes);
  setOptions(node, options, value);
  return node;
}

export const same = (values) => values.map((value) => [value, value]);

export function form(action, ...children) {
  const run = oneAtATime(action);
  const onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  return el("form.controls", { onsubmit }, ...children);
}

/** A form that edits something stored. It is marked as unsaved from the first change until `save` has gone through. */
export class EditForm {
  #form;
  #outcome = new Outcome();

  constructor(save, ...children) {
    let edits = 0;
    const onSubmit = async () => {
      const editsSaved = edits;
      if (!(await this.#outcome.run(save)) || edits > editsSaved) return;
      this.#form.classList.remove("unsaved");
      this.#outcome.say("Saved.");
      this.#form.dispatchEvent(new Event("saved", { bubbles: true }));
    };
    this.#form = form(onSubmit, ...children);
    this.#form.addEventListener("input", () => {
      edits++;
      this.#form.classList.add("unsaved");
      this.#outcome.say("Not saved yet.");
    });
    this.node = el("div", this.#form, this.#outcome.node);
  }

  get unsaved() {
    return this.#form.classList.contains("unsaved");
  }
}

export function table(caption, header, rows) {
  const head = el(
    "tr",
    header.map((title) => el("th", { scope: "col", dir: "auto" }, title)),
  );
  const body = rows.map(([first, ...rest]) =>
    el(
      "tr",
      el("th", { scope: "row", dir: "auto" }, first),
      rest.map((cell) => el("td", cell)),
    ),
  );
  const region = { tabindex: 0, role: "region", "aria-label": caption };
  return el("div.scroll", region, el("table", el("thead", head), el("tbody", body)));
}

/** Where an action says what came of it. `run` gives the action's result, or undefined if it failed. */
export class Outcome {
  node = el("div.outcome", { role: "status" });

  say(...words) {
    this.node.dataset.tone = "plain";
    fill(this.node, ...words);
  }

  async run(action, meanwhile) {
    this.say(meanwhile);
    try {
      const result = await action();
      if (meanwhile && this.node.textContent === meanwhile) this.say();
      return result ?? true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.say(userText(error.message));
      this.node.dataset.tone = "bad";
      return undefined;
    }
  }

  /** Saves the file that a route makes, and says so with the server's remarks about it. */
  async download(route, body, prefix, meanwhile) {
    const messages = await this.run(() => download(route, body, prefix), meanwhile);
    if (messages)
      this.say(
        el(
          "div",
          el("p", "Downloaded."),
          messages.map((message) => userText(message, "p.note")),
        ),
      );
  }
}

export function chips(text, questions) {
  const answers = storedAnswers(text);
  const given = questions
    .filter(({ name }) => answers.has(name))
    .flatMap(({ name, labels }) => {
      const value = answers.get(name);
      return (Array.isArray(value) && value.length ? value : [value]).map((part) => {
        const chip = userText(describeAnswer(part), "span.chip");
        return labels?.includes(part) ? tint(chip, labels.indexOf(part)) : chip;
      });
    });
  return [...given, text.skipped && el("span.chip", "skipped")];
}

export const passage = (text) => userText(withoutBlankEnds(text.text) + (text.cut ? "…" : ""), "p.passage");

/** The other cells of a text's row, for a `dl`. */
export function columnCells(columns) {
  const words = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.entries(columns ?? {})
    .filter(([, value]) => value != null && value !== "")
    .map(([name, value]) => el("div", userText(name, "dt"), userText(words(value), "dd")));
}

/** A text in a list: its other columns, and how many rows it stands for. */
export function rowFacts({ columns, copies }) {
  return el("dl.cells", copies > 1 && el("div", el("dt", "copies"), el("dd", String(copies))), columnCells(columns));
}

/** Someone's flag and note. */
export function remark({ annotator, flagged, note }) {
  return el("p.remark", annotator && userText(`${annotator}: `), flagged && el("b", "Flagged. "), userText(note));
}
