// Which view is on screen. The address holds its name, so that Back and reloading work.

import { request } from "./server/api.js";
import { byId, el, fill, refill, setText } from "./dom.js";
import { EditingView } from "./views/editing.js";
import { QualityView } from "./views/quality.js";
import { ReviewView } from "./views/review.js";
import { SetupView } from "./views/setup.js";
import { TeamView } from "./views/team.js";
import { TextsView } from "./views/texts.js";

export class Navigation {
  #views;
  #shown = null;
  /** Whether another view has changed something, and so perhaps answered the text on screen. */
  #changed = false;
  #labelling;
  #saves;
  #focus;

  /** `focus` gives the keyboard back to the labelling. */
  constructor(server, labelling, saves, focus) {
    this.server = server;
    this.#labelling = labelling;
    this.#saves = saves;
    this.#focus = focus;
    const kinds = {
      texts: TextsView,
      quality: QualityView,
      review: ReviewView,
      questions: EditingView,
      team: TeamView,
      setup: SetupView,
    };
    this.#views = new Map(Object.entries(kinds).map(([name, View]) => [name, new View(this)]));
    addEventListener("hashchange", () => this.show());
  }

  get #offered() {
    if (!this.server.questions.length) return [];
    return this.server.status.you.role === "owner" ? ["texts", "quality", "review", "questions", "team"] : ["texts"];
  }

  show() {
    const { status, questions } = this.server;
    if (!status) return;
    const offered = this.#offered;
    const unset = !questions.length && status.you.role === "owner";
    const name = unset ? "setup" : offered.includes(location.hash.slice(1)) ? location.hash.slice(1) : "label";
    const link = (each) => el("a", { href: `#${each}` }, this.#views.get(each)?.title ?? "Label");
    refill(byId("tabs"), offered, () => offered.length > 0 && ["label", ...offered].map(link));
    for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.hash === `#${name}` && "page");
    const view = this.#views.get(name);
    if (name === this.#shown) return view?.update?.();
    const first = this.#shown === null;
    const stale = this.#changed;
    if (!view) this.#changed = false;
    this.#shown = document.body.dataset.view = name;
    // Whatever has gone wrong with saving must stay in sight.
    (view ? byId("view") : byId("label-view")).prepend(byId("notices"));
    fill(byId("view-body"), view?.node);
    setText(byId("view-title"), view?.title ?? "");
    if (!view && stale) this.#labelling.dropUntouched();
    if (!view) return first || this.#focus();
    byId("view").focus({ preventScroll: true });
    for (const scroller of [window, byId("view")]) scroller.scrollTo({ top: 0 });
    this.#saves
      .send()
      .then(() => this.server.refresh())
      .then(() => name === this.#shown && view.show());
  }

  /** Sends a change after the answers that are still waiting, and returns once the page knows what came of it. */
  async change(route, body) {
    await this.#saves.send();
    const reply = await request(route, body, { patient: true });
    await this.server.reload();
    this.#labelling.forgetUndo();
    this.#changed = this.#shown !== "label";
    return reply;
  }

  backToLabelling() {
    this.#labelling.dropUntouched();
    this.#go("label");
  }

  async open(id, reason = "manual") {
    const { text } = await request(`texts/${id}`);
    if (this.#changed) this.#labelling.dropUntouched();
    this.#changed = false;
    this.#labelling.open({ ...text, reason });
    this.#go("label");
  }

  moreLike(text) {
    this.#views.get("texts").moreLike(text);
    this.#go("texts");
  }

  #go(name) {
    location.hash = name;
    this.show();
  }
}
