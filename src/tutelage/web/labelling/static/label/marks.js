// What goes with the text on screen: its flag and note, the guidelines, and the mode that chose it.

import { Outcome, button, remark } from "../controls.js";
import { byId, composes, el, refill, userText } from "../dom.js";
import { excerpt, plural } from "../words.js";

function guidance({ name, guidelines, descriptions }) {
  if (!guidelines && !descriptions.size) return null;
  const labels = [...descriptions].map(([label, description]) => [userText(label, "dt"), userText(description, "dd")]);
  return el(
    "section",
    userText(name, "h3"),
    guidelines && userText(guidelines, "p"),
    labels.length > 0 && el("dl", labels),
  );
}

export class Marks {
  #labelling;
  #saves;
  #navigation;
  #noted = null;

  constructor(labelling, saves, navigation) {
    this.#labelling = labelling;
    this.#saves = saves;
    this.#navigation = navigation;
    byId("flag").addEventListener(
      "click",
      () => labelling.draft && this.#mark(labelling.draft.text, { flagged: !labelling.draft.text.flagged }),
    );
    byId("similar").addEventListener("click", () => labelling.draft && navigation.moreLike(labelling.draft.text));
    byId("note").addEventListener("click", () => {
      if (!(this.#noted = labelling.draft?.text)) return;
      byId("note-text").value = this.#noted.note ?? "";
      byId("note-dialog").showModal();
      byId("note-text").focus();
    });
    byId("note-text").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || composes(event)) return;
      event.preventDefault();
      byId("note-dialog").close();
    });
    // However the dialog closes, what was typed is kept.
    byId("note-dialog").addEventListener("close", () => {
      this.saveNote();
      this.#noted = null;
    });
  }

  saveNote() {
    const note = byId("note-text").value.trim();
    if (this.#noted && note !== this.#noted.note) this.#mark(this.#noted, { note });
  }

  #mark(text, change) {
    Object.assign(text, change);
    this.#send(text, change);
  }

  #send(text, change) {
    this.#saves.add("mark", { text_id: text.id, ...change }, excerpt(text.text));
    this.#labelling.onChange();
  }

  #teammatesRemark(text, mark) {
    const { annotator } = mark;
    const clear = () => {
      text.others_notes = text.others_notes.filter((other) => other.annotator !== annotator);
      this.#send(text, { annotator, flagged: false, note: "" });
    };
    const clearing = button("Clear", clear, { "aria-label": `Clear the flag and note of ${annotator}` });
    return el("div.notice.warning", el("div", remark(mark)), clearing);
  }

  show(status, questions) {
    const text = this.#labelling.draft?.text;
    byId("flag").setAttribute("aria-pressed", Boolean(text?.flagged));
    byId("note").classList.toggle("filled", Boolean(text?.note));
    const remarks = (text?.others_notes ?? []).filter(({ flagged, note }) => flagged || note);
    refill(byId("remarks"), [text?.id, remarks], () => remarks.map((mark) => this.#teammatesRemark(text, mark)));
    const guides = questions.map(({ name, guidelines, descriptions }) => [name, guidelines, [...descriptions]]);
    refill(byId("guides"), guides, () => questions.map(guidance));
    byId("guidelines").hidden = !byId("guides").firstChild;

    const { hunt, audits_asked_for: audits, you } = status;
    const outcome = new Outcome();
    const stop = (route, body) =>
      you.role === "owner" &&
      button("Back to the usual questions", async () => {
        if (await outcome.run(() => this.#navigation.change(route, body))) this.#labelling.restart();
      });
    refill(byId("mode"), [hunt, audits], () => {
      if (!hunt && !audits) return null;
      const words = hunt
        ? ["Hunting for ", userText(hunt.label, "strong")]
        : `${plural(audits, "audit question")} to go`;
      const ending = hunt ? stop("hunt", { label: null }) : stop("audit", { count: 0 });
      return el("div.notice.mode", el("div", words, outcome.node), ending);
    });
  }
}
