// What is new in the texts that were last added, and how many checks they need.

import { Outcome, button } from "./controls.js";
import { byId, el, refill, userText } from "./dom.js";
import { patientRequest } from "./server/api.js";
import { load, store } from "./server/storage.js";
import { excerpt, number, plural, points } from "./words.js";

const ASK_AGAIN_MS = 5000;

function size({ files, rows, texts }) {
  const rest = texts < rows && `, with ${plural(texts, "new text")}`;
  return el("strong", `${plural(rows, "row")} added from `, userText(files.join(", ")), rest);
}

function likeness({ unlike, waiting }) {
  if (waiting) return "They are compared with the earlier texts once they are encoded. ";
  if (!unlike) return null;
  if (!unlike.unusual) return "They are much like the earlier texts. ";
  const unusual = `${points(unlike.share)} of the new texts are unlike the earlier ones, where about 3% is usual.`;
  return `${unusual} They may need a new label. `;
}

const words = (found) => found.length > 0 && ["Newly common words: ", userText(`${found.join(", ")}.`)];

function checks(needed) {
  if (!needed) return null;
  return el("p", `The figures cover the new rows after ${plural(needed, "more random check")}. Those are asked first.`);
}

export class AddedNotice {
  #app;
  #added = null;
  /** The number of rows that the server was last asked about. */
  #askedAt = null;
  #checks = el("div");
  #outcome = new Outcome();

  constructor(app) {
    this.#app = app;
  }

  show() {
    const { status, questions, scope } = this.#app.server;
    const key = `added-seen:${scope}`;
    const wanted = status.you.role === "owner" && load(key) !== status.rows;
    if (wanted && this.#askedAt !== status.rows) this.#ask(status.rows);
    const dismiss = () => {
      store(key, status.rows);
      this.#added = null;
      this.#app.onChange();
    };
    const added = wanted && this.#added;
    refill(byId("added"), added, () => added && this.#notice(added, dismiss));
    const needed = Math.max(0, ...questions.map(({ audit_sample: sample }) => sample?.missing ?? 0));
    refill(this.#checks, needed, () => checks(needed));
  }

  #notice(added, dismiss) {
    const examples = added.unlike?.unusual ? added.unlike.examples : [];
    const example = ({ id, text }) =>
      el(
        "li",
        userText(excerpt(text), "q"),
        button("Answer it", () => this.#outcome.run(() => this.#app.open(id)), {}, "button.quiet"),
      );
    return el(
      "div.notice.mode",
      el(
        "div",
        size(added),
        el("p", likeness(added), words(added.words)),
        this.#checks,
        examples.length > 0 &&
          el("details", el("summary", `${number(examples.length)} of the unlike texts`), el("ul", examples.map(example))),
        this.#outcome.node,
      ),
      button("Dismiss", dismiss),
    );
  }

  async #ask(rows) {
    this.#askedAt = rows;
    // A fault of the server or the model has its own notice.
    const reply = await patientRequest("added").catch(() => null);
    if (this.#askedAt !== rows) return;
    if (!reply || reply.added?.waiting) setTimeout(() => (this.#askedAt = null), ASK_AGAIN_MS);
    if (reply) this.#added = reply.added;
    this.#app.onChange();
  }
}
