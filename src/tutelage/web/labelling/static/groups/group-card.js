// One group: its name, size and typical texts, and what can be done with it.

import { button, checkbox, input, passage, select, setOptions } from "../controls.js";
import { el, fill, meter, refill, setText, userText } from "../dom.js";
import { number, plural, points } from "../words.js";

const PAGE = 20;
const LISTED_ANSWERS = 4;
/** The share of a group's texts that labels must fit. */
const COVERED = 0.5;

export const isUncovered = ({ coverage }) => coverage?.share < COVERED;

function describeCoverage({ answers, skipped, example_of: labels }) {
  const given = answers.slice(0, LISTED_ANSWERS).map(([label, count]) => `${label} ${number(count)}`);
  if (answers.length > LISTED_ANSWERS) given.push("…");
  if (skipped) given.push(`skipped ${number(skipped)}`);
  const origin = labels.length ? `It gave examples to ${labels.join(", ")}. ` : "";
  return origin + (given.length ? `Answers here: ${given.join(" · ")}` : "No text here has an answer yet.");
}

export class GroupCard {
  #list;
  #group;
  #tick = checkbox(false, { onchange: () => this.#edit({ chosen: this.#tick.checked }) });
  #name = input("", { "aria-label": "Group’s name", maxlength: 200, title: "Rename the group" });
  #description = input("", { "aria-label": "Group’s description", placeholder: "What belongs here, in a sentence" });
  #size = el("span.size");
  #phrases = el("p.phrases");
  #coverage = el("p.coverage");
  #texts = el("ul.typical");
  #opened = 0;
  #open = button("Open", () => this.#show(this.#opened ? 0 : PAGE), {}, "button.quiet");
  #further = button("Further texts", () => this.#show(this.#opened + PAGE), { hidden: "" });
  #toLabel = button("Make it a label", () => this.#list.makeLabel(this.#group.id));
  #into = select([["", "Merge into…"]], "", { "aria-label": "Merge into" });
  #merge = button("Merge", () => this.#list.merge(this.#group.id, Number(this.#into.value)), { hidden: "" });
  /** How many of this card's edits the server has yet to confirm. */
  #sending = 0;

  constructor(list) {
    this.#list = list;
    for (const [key, box] of Object.entries({ name: this.#name, description: this.#description })) {
      box.addEventListener("input", () => {
        box.classList.add("unsaved");
        // Now, and not when the box is left: that would move the buttons under a click.
        this.#description.hidden = false;
      });
      box.addEventListener("change", () => this.#edit({ [key]: box.value, ...(box.value.trim() && { chosen: true }) }));
      box.addEventListener("blur", () => box.classList.remove("unsaved"));
    }
    this.#name.addEventListener("focus", () => this.#group.chosen || this.#name.select());
    // Only a list that is in use names the other groups, or a thousand groups would make a million options.
    for (const type of ["focus", "pointerdown"]) this.#into.addEventListener(type, () => this.#offerOthers());
    this.#into.addEventListener("change", () => (this.#merge.hidden = !this.#into.value));
    const split = button("Split", () => list.split(this.#group.id), {}, "button.quiet");
    this.node = el(
      "li.group",
      el("div.heading", this.#tick, this.#name, this.#size),
      this.#description,
      el("div.about", this.#phrases, el("div.actions", this.#open, split, this.#into, this.#merge)),
      this.#texts,
      this.#further,
      el("div.about", this.#coverage, this.#toLabel),
    );
  }

  /** `sizes` has the number of texts that are `grouped`, that `all` the groups stand for, and in the `largest`. */
  update(group, sizes, { settingUp, question }) {
    const { id, name, description, chosen, size, phrases, typical, coverage } = (this.#group = group);
    this.node.dataset.groupId = id;
    if (!this.#sending) {
      this.#tick.checked = chosen;
      if (!this.#name.matches(".unsaved")) this.#name.value = name;
      if (!this.#description.matches(".unsaved")) this.#description.value = description;
    }
    this.#tick.title = this.#tick.ariaLabel = settingUp ? "Use as a label" : "Keep as it is";
    this.#tick.classList.toggle("idle", !settingUp && !this.#tick.checked);
    this.#description.hidden = !this.#tick.checked && !this.node.querySelector(".unsaved");
    this.#toLabel.hidden = !question;
    const isLabel = question?.labels.some((label) => label.toLowerCase() === name.toLowerCase());
    setText(this.#toLabel, isLabel ? "Add to that label" : "Make it a label");
    if (coverage?.example_of.some((label) => label.toLowerCase() === name.toLowerCase())) this.#toLabel.hidden = true;
    const texts = plural(Math.round((size * sizes.all) / sizes.grouped), "text");
    refill(this.#size, [size, sizes], () => [
      el("span", el("b", points(size / sizes.grouped)), ` · ${sizes.grouped < sizes.all ? "about " : ""}${texts}`),
      meter(size / sizes.largest),
    ]);
    refill(this.#phrases, phrases, () => phrases.map((phrase) => userText(phrase, "span.chip")));
    refill(this.#coverage, coverage, () => {
      const words = coverage && userText(describeCoverage(coverage));
      return [isUncovered(group) && el("b", "Not covered yet. "), words];
    });
    if (!this.#opened) this.#fillTexts(typical);
  }

  focus() {
    this.node.scrollIntoView({ block: "nearest" });
    this.#open.focus({ preventScroll: true });
  }

  async #edit(changes) {
    this.#sending++;
    if (changes.chosen) this.#tick.checked = true;
    this.#description.hidden = !this.#tick.checked;
    for (const box of [this.#name, this.#description]) box.classList.remove("unsaved");
    await this.#list.edit([this.#group.id], changes, () => this.#sending--);
  }

  #offerOthers() {
    const others = this.#list.groups.filter(({ id }) => id !== this.#group.id);
    const repeated = (name) => others.filter((other) => other.name === name).length > 1;
    const options = others.map(({ id, name, phrases }) => [String(id), repeated(name) ? `${name} (${phrases[0]})` : name]);
    setOptions(this.#into, [["", "Merge into…"], ...options]);
  }

  /** Lists so many of the group's texts, or with 0 only the typical ones. */
  async #show(count) {
    const reply = count ? await this.#list.textsOf(this.#group.id, count - PAGE, PAGE) : null;
    if (reply === undefined) return;
    if (count > PAGE) this.#texts.append(...reply.texts.map((text) => el("li", passage(text))));
    else this.#fillTexts(reply?.texts ?? this.#group.typical);
    this.#opened = count;
    this.#texts.classList.toggle("opened", count > 0);
    this.#further.hidden = !count || count >= reply.total;
    setText(this.#open, count ? "Close" : "Open");
    if (!count) this.focus();
  }

  #fillTexts(texts) {
    refill(this.#texts, [texts, this.#opened], () => texts.map((text) => el("li", passage(text))));
  }
}
