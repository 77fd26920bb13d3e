// Which view is on screen. The address holds its name, so that Back and reloading work.
//
// A view has a `title` and a `node`. Its `show` is called when it comes up, and its `update`, if it has one, whenever
// there may be news from the server.

import { byId, el, fill, refill, setText } from "./dom.js";
import { newId, patientRequest, request } from "./server/api.js";
import { GroupsView } from "./views/groups.js";
import { QualityView } from "./views/quality.js";
import { QuestionsView } from "./views/questions.js";
import { ReviewView } from "./views/review.js";
import { SetupView } from "./views/setup.js";
import { TeamView } from "./views/team.js";
import { TextsView } from "./views/texts.js";

const VIEWS = {
  texts: TextsView,
  groups: GroupsView,
  quality: QualityView,
  review: ReviewView,
  questions: QuestionsView,
  team: TeamView,
  setup: SetupView,
};

export class Navigation {
  onChange = () => {};

  #views;
  #shown = null;
  /** What to do in place of the next view's `show`, when coming back to it from one of its texts. */
  #onReturn = null;
  #labelling;
  #saves;
  #focus;

  /** `focus` gives the keyboard back to the labelling. */
  constructor(server, labelling, saves, focus) {
    this.server = server;
    this.#labelling = labelling;
    this.#saves = saves;
    this.#focus = focus;
    this.#views = new Map(Object.entries(VIEWS).map(([name, View]) => [name, new View(this)]));
    addEventListener("hashchange", () => this.onChange());
  }

  /** The name of the view that belongs on screen. */
  get current() {
    const { status, questions, locked } = this.server;
    if (!questions.length && status?.you.role === "owner" && !locked) return "setup";
    return this.#offered.find((name) => location.hash === `#${name}`) ?? "label";
  }

  get #offered() {
    const { status, questions, locked } = this.server;
    if (!questions.length || locked) return [];
    return status.you.role === "owner"
      ? ["label", "texts", "groups", "quality", "review", "questions", "team"]
      : ["label", "texts"];
  }

  show() {
    const name = this.current;
    const link = (each) => el("a", { href: `#${each}` }, this.#views.get(each)?.title ?? "Label");
    refill(byId("tabs"), this.#offered, () => this.#offered.map(link));
    for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.hash === `#${name}` && "page");
    const view = this.#views.get(name);
    if (name === this.#shown) return view?.update?.();
    const first = this.#shown === null;
    this.#shown = document.body.dataset.view = name;
    // Whatever has gone wrong with saving must stay in sight.
    byId(view ? "view" : "label-view").prepend(byId("notices"), byId("message"));
    fill(byId("view-body"), view?.node);
    setText(byId("view-title"), view?.title ?? "");
    if (view) this.#enter(view);
    else if (!first) {
      this.server.refresh();
      this.#focus();
    }
  }

  go(name) {
    location.hash = name;
    this.onChange();
  }

  /** Sends a change after the answers that are still waiting, and returns once the page knows what came of it. */
  async change(route, body) {
    await this.#saves.send();
    const reply = await patientRequest(route, body);
    this.#labelling.forgetUndo();
    await this.server.reload();
    return reply;
  }

  /** Sets a goal, or with null clears that of `question`, and goes on with the texts that are needed now. */
  async setGoal(goal, question = null) {
    await this.change("goal", { goal, question });
    this.#labelling.restart();
    this.go("label");
  }

  /** Takes back the change that was sent with this request id. */
  undo(requestId) {
    return this.change("undo", { of_request: requestId, request_id: newId() });
  }

  /** Opens a listed text. With `onReturn` the list comes back afterwards, and that is called with the draft. */
  async open(id, { reason = "manual", question, onReturn } = {}) {
    const { text } = await request(`texts/${id}`);
    const draft = this.#labelling.open({ ...text, reason, listed: true });
    const list = this.#shown;
    if (question) draft.activate({ name: question });
    if (onReturn)
      draft.onFinish = () => {
        this.#onReturn = () => onReturn(draft);
        this.go(list);
      };
    this.go("label");
  }

  moreLike(text) {
    this.#views.get("texts").moreLike(text);
    this.go("texts");
  }

  async #enter(view) {
    const [name, onReturn] = [this.#shown, this.#onReturn];
    this.#onReturn = null;
    if (onReturn) onReturn();
    else {
      byId("view").focus({ preventScroll: true });
      for (const scroller of [window, byId("view")]) scroller.scrollTo({ top: 0 });
    }
    await this.#saves.send();
    await this.server.refresh();
    if (name === this.#shown && !onReturn) view.show();
  }
}
