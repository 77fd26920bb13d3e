// Changes on their way to the server: sent in order, retried until stored, kept across reloads.
//
// Each entry has a separate storage key, so tabs never overwrite each other. Any tab may send any entry: a lock makes
// them take turns, and the request id makes a second sending harmless.

import { ApiError, newId, request } from "./api.js";
import { forget, keysUnder, load, store, watch } from "./storage.js";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;
const OTHER_TAB_GRACE_MS = 2000;

export class SaveQueue {
  /** Why the oldest entry could not be sent, until it is. */
  problem = null;
  /** Whether the server has acknowledged anything since the page opened. */
  acknowledged = false;
  onChange = () => {};
  /** Called with an entry that has left the queue, and the server's reply if this tab received one. */
  onSettle = () => {};
  /** Called with an entry that another tab has queued. */
  onOtherTab = () => {};

  #prefix = null;
  #entries = new Map();
  #unstored = new Set();
  #order = 0;
  #failures = 0;
  #sending = false;
  #round = Promise.resolve();
  #timer = null;

  /** Takes over whatever earlier pages left unsent for this project and person. */
  open(scope) {
    this.#prefix = `outbox:${scope}:`;
    watch(this.#prefix, (entry) => {
      if (entry && !entry.refusal) this.onOtherTab(entry);
      this.#readStorage();
      if (!this.problem) this.#sendAfter(OTHER_TAB_GRACE_MS);
      this.onChange();
    });
    this.#readStorage();
    this.send();
  }

  get pending() {
    return [...this.#entries.values()].filter((entry) => !entry.refusal).sort((a, b) => a.order - b.order);
  }

  get refused() {
    return [...this.#entries.values()].filter((entry) => entry.refusal);
  }

  /** Whether everything pending would survive closing the tab. */
  get durable() {
    return this.pending.every((entry) => !this.#unstored.has(entry.id));
  }

  /** Queues a POST and returns its request id. `excerpt` tells a person what it was about, should it be refused. */
  add(route, body, excerpt) {
    this.#order = Math.max(Date.now(), this.#order + 1);
    const entry = { id: newId(), order: this.#order, route, body, excerpt };
    this.#keep(entry);
    if (!this.problem) this.send();
    return entry.id;
  }

  dismissRefusals() {
    for (const entry of this.refused) this.#drop(entry);
    this.acknowledged = false;
    this.onChange();
  }

  /** Sends what is pending now, without waiting for the next retry. It resolves when that is done or has failed. */
  send() {
    if (!this.#sending && this.#prefix) this.#round = this.#sendAll();
    return this.#round;
  }

  async #sendAll() {
    this.#sending = true;
    clearTimeout(this.#timer);
    try {
      while (this.pending.length) {
        const sendOldest = () => this.#sendOldest();
        await (navigator.locks && this.durable ? navigator.locks.request(this.#prefix, sendOldest) : sendOldest());
        this.problem = null;
        this.#failures = 0;
        this.onChange();
      }
    } catch (error) {
      if (!(error instanceof ApiError)) reportError(error);
      this.problem = this.pending.length ? error : null;
      this.#sendAfter(Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#failures++));
      this.onChange();
    } finally {
      this.#sending = false;
    }
  }

  async #sendOldest() {
    this.#readStorage();
    const [entry] = this.pending;
    if (!entry) return;
    let reply = null;
    try {
      reply = await request(entry.route, { ...entry.body, request_id: entry.id });
      this.acknowledged = true;
      this.#drop(entry);
    } catch (error) {
      if (!["refused", "revoked"].includes(error.kind)) throw error;
      entry.refusal = error.message;
      this.#keep(entry);
    }
    this.onSettle(entry, reply);
  }

  #sendAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), delay);
  }

  #keep(entry) {
    this.#entries.set(entry.id, entry);
    if (!store(this.#prefix + entry.id, entry)) this.#unstored.add(entry.id);
  }

  #drop(entry) {
    this.#entries.delete(entry.id);
    this.#unstored.delete(entry.id);
    forget(this.#prefix + entry.id);
  }

  /** Catches up with what other tabs have added, sent or had refused. */
  #readStorage() {
    const before = this.pending;
    const stored = keysUnder(this.#prefix)
      .map(load)
      .filter((entry) => entry?.id && entry.body);
    const unstored = [...this.#unstored].map((id) => this.#entries.get(id));
    this.#entries = new Map([...stored, ...unstored].map((entry) => [entry.id, entry]));
    for (const entry of stored) this.#order = Math.max(this.#order, entry.order);
    if (!this.pending.length) this.problem = null;
    for (const entry of before) {
      const now = this.#entries.get(entry.id);
      if (!now || now.refusal) this.onSettle(now ?? entry, null);
    }
  }
}
