// What goes with the text on screen: its flag and note, the guidelines, and the mode that chose it.

import { byId, el, own, refill } from "./dom.js";
import { excerpt, plural } from "./words.js";
import { button } from "./views/parts.js";

function guidance({ name, guidelines, descriptions }) {
  if (!guidelines && !descriptions.size) return null;
  const labels = [...descriptions].map(([label, description]) => [own(label, "dt"), own(description, "dd")]);
  return el("section", own(name, "h3"), guidelines && own(guidelines, "p"), labels.length > 0 && el("dl", labels));
}

export class Marks {
  #desk;
  #outbox;
  #navigation;
  #noted = null;

  constructor(desk, outbox, navigation) {
    this.#desk = desk;
    this.#outbox = outbox;
    this.#navigation = navigation;
    byId("flag").addEventListener(
      "click",
      () => desk.draft && this.#mark(desk.draft.text, { flagged: !desk.draft.text.flagged }),
    );
    byId("similar").addEventListener("click", () => desk.draft && navigation.moreLike(desk.draft.text));
    byId("note").addEventListener("click", () => {
      if (!(this.#noted = desk.draft?.text)) return;
      byId("note-text").value = this.#noted.note ?? "";
      byId("note-dialog").showModal();
      byId("note-text").focus();
    });
    byId("note-text").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      byId("note-dialog").close();
    });
    // However the dialog closes, what was typed is kept.
    byId("note-dialog").addEventListener("close", () => {
      const note = byId("note-text").value.trim();
      if (note !== (this.#noted.note ?? "")) this.#mark(this.#noted, { note });
    });
  }

  #mark(text, change) {
    Object.assign(text, change);
    this.#outbox.add("mark", { text_id: text.id, ...change }, { excerpt: excerpt(text.text) });
    this.#desk.onChange();
  }

  show(status, questions) {
    const text = this.#desk.draft?.text;
    byId("flag").setAttribute("aria-pressed", Boolean(text?.flagged));
    byId("note").classList.toggle("filled", Boolean(text?.note));
    const guides = questions.map(({ name, guidelines, descriptions }) => [name, guidelines, [...descriptions]]);
    refill(byId("guides"), guides, () => questions.map(guidance));
    byId("guidelines").hidden = !byId("guides").firstChild;

    const { hunt, audits_asked_for: audits, you } = status;
    const stop = (route, body) =>
      you.role === "owner" &&
      button("Back to the usual questions", async () => {
        await this.#navigation.change(route, body).catch(() => this.#desk.onRemark("That did not reach the server"));
        this.#navigation.backToLabelling();
      });
    refill(byId("mode"), [hunt, audits], () => {
      if (hunt)
        return el(
          "div.notice.mode",
          el("div", "Hunting for ", own(hunt.label, "strong")),
          stop("hunt", { label: null }),
        );
      return (
        audits > 0 &&
        el("div.notice.mode", el("div", `${plural(audits, "audit question")} to go`), stop("audit", { count: 0 }))
      );
    });
  }
}
