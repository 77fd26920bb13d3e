// What the server knows (status, texts to ask, recent answers), corrected for the changes that it had not seen yet.

import { namesIn, readQuestions } from "../question.js";
import { ApiError, getStatus, request } from "./api.js";

const QUEUE_LENGTH = 16;
const RECENT_LENGTH = 30;
const POLL_MS = { learning: 250, assessing: 1000, busy: 2000, idle: 5000 };
const QUICK_POLLS = 8;

export class ServerState {
  status = null;
  questions = [];
  /** Why the last refresh failed, if it did. */
  problem = null;
  /** Whether the queue held every text that was left. */
  complete = false;
  /** How many open texts other people have on their screens, when there are no more for this one. */
  held = 0;
  onChange = () => {};
  onFirstStatus = () => {};
  beforeNewQuestions = () => {};
  /** Called with the text on screen as it is stored, unless a change to it is on its way. */
  onShownText = () => {};
  /** Gives the id of the text on screen, which the server keeps from other people. */
  showing = () => undefined;
  /** Tells whether texts are being labelled here. If not, none are kept from other people. */
  wantsTexts = () => true;

  #saves;
  #queue = [];
  #recent = [];
  /** Text id to the text as this tab changed it (null once undone), oldest first. */
  #local = new Map();
  /** Text id to the round during which its change was stored: replies of that round may be from before it. */
  #settled = new Map();
  #round = 0;
  #forced = 0;
  #seen = null;
  #holding = true;
  #running = null;
  #again = false;
  #quickPolls = 0;
  #timer = null;

  constructor(saves) {
    this.#saves = saves;
  }

  get recent() {
    const local = [...this.#local.values()].filter(Boolean).reverse();
    return [...local, ...this.#recent.filter((text) => !this.#local.has(text.id))].slice(0, RECENT_LENGTH);
  }

  /** The project and the person, as a key for storage. What was left under a revoked link is not theirs any more. */
  get scope() {
    const { uid, you } = this.status;
    return you.invited ? `${uid}@${encodeURIComponent(you.name)}${you.revocations ? `#${you.revocations}` : ""}` : uid;
  }

  /** Whether a personal link has been taken away. The owner's link only lapses until the next one is opened. */
  get locked() {
    return this.problem?.kind === "revoked" || Boolean(this.problem?.reply?.replaced);
  }

  /** The best text to ask now, if one is at hand. */
  best() {
    const changing = this.#changing();
    return this.#queue.find((text) => !changing.has(text.id));
  }

  noteChange(id, text) {
    this.#local.delete(id);
    this.#local.set(id, text);
  }

  noteSettled(id) {
    this.#settled.set(id, this.#round);
    this.#quickPolls = QUICK_POLLS;
    this.refresh();
  }

  /** Fetches the texts again, whether or not the status has changed. */
  reload() {
    this.#forced = this.#round + 1;
    return this.refresh();
  }

  /** One refresh runs at a time, so replies apply in order; a call meanwhile asks for one more. */
  refresh() {
    this.#again = true;
    this.#running ??= this.#run();
    return this.#running;
  }

  async #run() {
    clearTimeout(this.#timer);
    try {
      do {
        this.#again = false;
        this.problem = await this.#fetch().then(
          () => null,
          (error) => error,
        );
        if (this.problem && !(this.problem instanceof ApiError)) reportError(this.problem);
        this.onChange();
      } while (this.#again);
    } finally {
      this.#running = null;
      this.#timer = setTimeout(() => document.hidden || this.refresh(), this.#pollDelay());
    }
  }

  async #fetch() {
    const round = ++this.#round;
    const status = await getStatus();
    const scope = this.status && this.scope;
    this.status = status;
    const questions = readQuestions(status.questions);
    if (namesIn(questions) !== namesIn(this.questions)) this.beforeNewQuestions();
    this.questions = questions;
    if (!scope) this.onFirstStatus();
    else if (scope !== this.scope) location.reload();
    await (this.wantsTexts() ? this.#fetchTexts(round) : this.#releaseTexts());
  }

  async #releaseTexts() {
    [this.#queue, this.#seen, this.complete, this.held] = [[], null, false, 0];
    if (this.#holding) await request("next?count=0");
    this.#holding = false;
  }

  async #fetchTexts(round) {
    const { status } = this;
    const seen = JSON.stringify([
      status.remaining,
      status.revision,
      status.questions,
      status.model,
      status.encoder?.state,
      status.hunt,
      status.overlap,
      status.audits_asked_for,
      this.showing(),
    ]);
    const current = seen === this.#seen && round > this.#forced && !this.#settled.size && !this.held;
    if (current && (this.best() || (this.complete && status.overlap === 1))) return;
    const count = Math.min(1000, QUEUE_LENGTH + this.#saves.pending.length);
    this.#holding = true;
    const [next, recent] = await Promise.all([
      request(`next?count=${count}${this.showing() ? `&showing=${this.showing()}` : ""}`),
      request(`recent?count=${RECENT_LENGTH}`),
    ]);
    this.#seen = seen;
    this.#queue = next.texts;
    this.#recent = recent.texts;
    this.held = next.held ?? 0;
    this.complete = next.texts.length < count;

    for (const [id, during] of this.#settled) if (during < round) this.#settled.delete(id);
    const changing = this.#changing();
    for (const id of this.#local.keys()) if (!changing.has(id)) this.#local.delete(id);
    if (next.showing && !changing.has(next.showing.id)) this.onShownText(next.showing);
  }

  #changing() {
    return new Set([...this.#saves.pending.map((entry) => entry.body.text_id), ...this.#settled.keys()]);
  }

  #pollDelay() {
    if (this.problem) return this.problem.kind === "unreachable" ? POLL_MS.busy : POLL_MS.idle;
    const { model, encoder } = this.status;
    if (model?.behind && this.#quickPolls-- > 0) return POLL_MS.learning;
    if (!this.status.assessed && this.questions.length && !this.status.model.behind) return POLL_MS.assessing;
    const busy =
      this.status.export ||
      model?.state === "starting" ||
      ["loading", "downloading", "encoding"].includes(encoder?.state);
    return busy ? POLL_MS.busy : POLL_MS.idle;
  }
}
