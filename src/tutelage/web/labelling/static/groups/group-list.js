// The texts in groups. Before there is a question they are ticked to become labels; later they show what is missing.

import { Outcome, button, form, input, submit } from "../controls.js";
import { arrange, el, fill, refill, reuse, userText } from "../dom.js";
import { patientRequest } from "../server/api.js";
import { number, percent, plural } from "../words.js";
import { GroupCard } from "./group-card.js";

const MOST_GROUPS = 1000;
const STEP = 1.5;
const WAITING_POLL_MS = 400;

function waitingWords({ state, progress }) {
  return state === "downloading"
    ? `Downloading the encoder that compares the texts: ${percent(progress ?? 0)}. This is only needed once.`
    : "Reading the first texts…";
}

export class GroupList {
  groups = [];
  onChange = () => {};

  #app;
  #settingUp;
  /** The name of the question whose labels are held against the groups. */
  #question = null;
  #reply = null;
  #cards = new Map();
  /** The ids in the order on screen. Groups keep their places until the list is shown anew. */
  #order = [];
  /** Whether the person has begun to look. Until then, better groups may take the place of these. */
  #touched = false;
  #requests = Promise.resolve();
  #changes = Promise.resolve();
  #pending = 0;
  #seen = null;
  #timer = null;

  #count = input("", { type: "number", min: 1, max: MOST_GROUPS, required: "", "aria-label": "Number of groups" });
  #undo = button("Undo", () => this.#undo.ariaDisabled === "true" || this.#send("groups/undo", {}), {}, "button.quiet");
  #all = button("Tick all", () => this.#tickAll(), {}, "button.quiet");
  #bar;
  #outcome = new Outcome();
  #progress = el("div.reading");
  #list = el("ol.groups");

  constructor(app, { settingUp }) {
    this.#app = app;
    this.#settingUp = settingUp;
    this.#outcome.node.className = "group-news";
    const fewer = () => this.#find(Math.floor(this.groups.length / STEP));
    const more = () => this.#find(Math.ceil(this.groups.length * STEP));
    this.#count.addEventListener("input", () => this.#count.classList.add("typed"));
    this.#bar = form(
      () => this.#find(this.#count.valueAsNumber),
      button("Fewer", fewer),
      this.#count,
      el("span.note", { "aria-hidden": "true" }, "groups"),
      submit("Find"),
      button("More", more),
      this.#undo,
      settingUp && this.#all,
    );
    this.#bar.hidden = true;
    this.node = el("div.group-list", el("div.sticky", this.#bar, this.#outcome.node), this.#progress, this.#list);
    for (const type of ["pointerdown", "focusin", "keydown", "wheel", "touchmove"])
      this.node.addEventListener(type, () => (this.#touched = true), { passive: true });
  }

  /** Starts afresh, with the labels of this question if one is named. */
  show(question = null) {
    [this.#question, this.#order, this.#touched, this.#seen] = [question, [], false, null];
    this.groups = this.groups.map((group) => ({ ...group, coverage: undefined }));
    this.#outcome.say();
    return this.#load();
  }

  /** Takes in the texts that have been encoded meanwhile. */
  update() {
    if (this.#seen !== null && !this.#pending && (this.#seen !== this.#state() || !this.groups.length)) this.#load();
  }

  /** Resolves once every change that has been made is stored. */
  settled() {
    return this.#changes;
  }

  edit(groups, changes, onReply) {
    return this.#send("groups/edit", { groups, ...changes }, { onReply });
  }

  split(group) {
    return this.#reshape("groups/split", { group }, "Splitting…");
  }

  merge(group, into) {
    return this.#reshape("groups/merge", { group, into }, "Merging…");
  }

  textsOf(group, offset, count) {
    return this.#outcome.run(() => patientRequest("search", { group, offset, count }));
  }

  async makeLabel(id) {
    await this.settled();
    const { name } = this.groups.find((group) => group.id === id);
    const body = { groups: [id], question: this.#question };
    if (!(await this.#outcome.run(() => this.#app.change("groups/labels", body)))) return;
    await this.#load();
    const answered = this.#app.server.status.done > 0;
    this.#outcome.say(
      userText(`“${name}” is a label, and the model starts from this group.`),
      answered && el("a", { href: "#review" }, "See which earlier answers it may touch"),
    );
  }

  #state() {
    const { encoded, encoder, model } = this.#app.server.status;
    return JSON.stringify([encoded, encoder.state, model.state]);
  }

  #load() {
    this.#seen = this.#state();
    if (!this.groups.length) this.#draw();
    return this.#send("groups", { refresh: !this.#touched }, { quietly: true });
  }

  /** While the model learns new labels a reply has no coverage. The last one then stays on screen. */
  #take(reply) {
    const known = new Map(this.groups.map(({ id, coverage }) => [id, coverage]));
    this.#reply = reply;
    this.groups = reply.groups.map((group) => ({ coverage: known.get(group.id), ...group }));
    const awaited = this.#question && this.#app.server.status.model.state !== "failed";
    clearTimeout(this.#timer);
    if (!reply.groups.length || (awaited && !reply.groups[0].coverage))
      this.#timer = setTimeout(() => this.node.isConnected && this.#load(), WAITING_POLL_MS);
  }

  #find(count) {
    this.#count.classList.remove("typed");
    const body = { count: Math.min(Math.max(1, count), MOST_GROUPS) };
    return this.#send("groups/find", body, { meanwhile: "Finding groups…", onReply: () => (this.#order = []) });
  }

  #tickAll() {
    const chosen = !this.groups.every((group) => group.chosen);
    return this.edit(
      this.groups.map(({ id }) => id),
      { chosen },
    );
  }

  async #reshape(route, body, meanwhile) {
    const before = new Set(this.#order);
    if (await this.#send(route, body, { meanwhile })) this.#cards.get(this.#order.find((id) => !before.has(id)))?.focus();
  }

  /** Requests go one after the other, so that replies apply in order. Resolves to whether it went through. */
  #send(route, body, { meanwhile, quietly, onReply } = {}) {
    const ask = () => patientRequest(route, { question: this.#question, ...body });
    this.#pending++;
    this.#requests = this.#requests.then(async () => {
      const silently = quietly ? await ask().catch(() => null) : null;
      const reply = silently ?? (await this.#outcome.run(ask, meanwhile));
      // A refusal may mean that another tab has changed the groups.
      const current = reply ?? (await patientRequest("groups", { question: this.#question }).catch(() => null));
      this.#pending--;
      onReply?.();
      if (current) this.#take(current);
      this.#draw();
      this.onChange();
      return Boolean(reply);
    });
    if (!quietly) this.#changes = this.#requests;
    return this.#requests;
  }

  #draw() {
    const { status, questions } = this.#app.server;
    const grouped = this.groups.reduce((sum, { size }) => sum + size, 0);
    const sizes = { grouped, all: status.texts, largest: Math.max(...this.groups.map(({ size }) => size)) };
    const question = questions.find(({ name }) => name === this.#question);
    const byId = new Map(this.groups.map((group) => [group.id, group]));
    const order = this.#arranged(byId);
    // Coverage comes a moment after the groups, and decides the order.
    this.#order = question && !this.groups.some(({ coverage }) => coverage) ? [] : order;
    this.#cards = reuse(this.#cards, order, () => new GroupCard(this));
    for (const [id, card] of this.#cards) card.update(byId.get(id), sizes, { settingUp: this.#settingUp, question });
    arrange(
      this.#list,
      [...this.#cards.values()].map(({ node }) => node),
    );
    this.#bar.hidden = !grouped;
    if (!this.#count.matches(".typed")) this.#count.value = this.groups.length;
    this.#undo.ariaDisabled = !this.#reply?.can_undo;
    fill(this.#all, this.groups.every(({ chosen }) => chosen) ? "Untick all" : "Tick all");
    this.#showProgress(status, grouped);
  }

  /** The least covered come first. New groups take the place of the first that has gone. */
  #arranged(byId) {
    if (!this.#question) return [...byId.keys()];
    const share = (id) => byId.get(id).coverage?.share ?? 0;
    const fresh = [...byId.keys()].filter((id) => !this.#order.includes(id)).sort((a, b) => share(a) - share(b));
    const kept = this.#order.filter((id) => byId.has(id));
    const place = this.#order.findIndex((id) => !byId.has(id));
    return kept.toSpliced(place < 0 ? kept.length : place, 0, ...fresh);
  }

  #showProgress({ encoder, texts }, grouped) {
    const { outdated, found_among: foundAmong } = this.#reply ?? {};
    const reading = encoder.state === "encoding" ? " so far" : "";
    const words = !grouped
      ? [waitingWords(encoder)]
      : [
          grouped < texts && `These are a random ${number(grouped)} of the ${plural(texts, "text")}${reading}.`,
          outdated && `The groups were found among the first ${number(foundAmong)}, and the rest joined the nearest.`,
          ["off", "failed"].includes(encoder.state) && "With no encoder, texts are grouped by their words alone.",
        ];
    const again = outdated && this.groups.some(({ chosen }) => !chosen);
    refill(this.#progress, [words, again], () => [
      el("p.note", words.filter(Boolean).join(" ")),
      again && button("Find them again", () => this.#find(this.groups.length)),
    ]);
  }
}
