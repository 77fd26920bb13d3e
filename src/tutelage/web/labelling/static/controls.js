// Small pieces that the views share.

import { ApiError } from "./server/api.js";
import { el, fill, userText, tint } from "./dom.js";
import { storedAnswers } from "./question.js";
import { describeAnswer } from "./words.js";

let lastId = 0;

export const button = (words, onclick, attributes = {}, selector = "button.plain") =>
  el(selector, { type: "button", onclick, ...attributes }, words);

export const submit = (words, selector = "button.plain") => el(selector, { type: "submit" }, words);

/** A control under its visible name. */
export function field(name, control, hint) {
  control.id ||= `field-${++lastId}`;
  const help = hint && el("p.note", { id: `${control.id}-hint` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return el("div.entry", el("label", { for: control.id }, name), control, help);
}

export const tick = (name, control) => el("label.tick", control, userText(name));

export function input(value = "", attributes = {}) {
  return Object.assign(el("input", { type: "text", dir: "auto", autocomplete: "off", ...attributes }), { value });
}

export const precisionInput = () => input("95", { type: "number", min: 1, max: 99.9, step: "any", required: "" });

export const checkbox = (checked, attributes = {}) =>
  Object.assign(el("input", { type: "checkbox", ...attributes }), { checked });

/** `options` are pairs of a value and its words. */
export function select(options, value, attributes = {}) {
  const node = el(
    "select",
    attributes,
    options.map(([each, words]) => el("option", { value: each }, words)),
  );
  if (options.some(([each]) => each === value)) node.value = value;
  return node;
}

export const same = (values) => values.map((value) => [value, value]);

export function form(action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    action();
  };
  return el("form.controls", { onsubmit }, ...children);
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

export const passage = (text) => userText(text.text + (text.cut ? "…" : ""), "p.passage");
