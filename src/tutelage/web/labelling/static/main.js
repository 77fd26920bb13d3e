// Connects the parts of the page.

import { showCard } from "./card.js";
import { Desk } from "./desk.js";
import { byId, setText } from "./dom.js";
import { ExportDialog } from "./export.js";
import { Feed } from "./feed.js";
import { listenToKeys } from "./keys.js";
import { Marks } from "./marks.js";
import { Navigation } from "./navigation.js";
import { showNotices } from "./notices.js";
import { once } from "./option.js";
import { Outbox } from "./outbox.js";
import { showProgress } from "./progress.js";
import { Questions } from "./questions.js";
import { Recent } from "./recent.js";
import { showScreen } from "./screens.js";
import { followToken } from "./token.js";
import { excerpt } from "./words.js";

const SPOKEN_LENGTH = 600;

const outbox = new Outbox();
const feed = new Feed(outbox);
const desk = new Desk(feed, outbox);
const questions = new Questions(desk);
const recent = new Recent((text) => {
  desk.review(text);
  questions.focus();
});
const navigation = new Navigation(feed, desk, outbox, () => questions.focus());
const marks = new Marks(desk, outbox, navigation);
const exporting = new ExportDialog(feed, outbox);

let news = "";
let remark = "";
let spokenId = null;
let connected = true;

function retry() {
  outbox.send();
  feed.refresh();
}

/** Tells a screen reader what just happened, and reads it the new text. */
function announce() {
  const text = desk.draft?.text;
  const fresh = text && text.id !== spokenId ? excerpt(text.text, SPOKEN_LENGTH) : "";
  if (news || fresh) setText(byId("news"), `${news} ${fresh}`.trim());
  spokenId = text?.id;
  news = "";
}

function showActions({ draft, canUndo }) {
  const unsaved = draft?.changes.size > 0;
  byId("undo").setAttribute("aria-disabled", !canUndo);
  byId("skip").hidden = !draft || draft.reviewing;
  byId("keep").hidden = !draft?.reviewing;
  setText(byId("hint"), remark || (unsaved ? "This text is not saved yet" : ""));
}

function render() {
  desk.fill();
  showScreen(feed, outbox, Boolean(desk.draft));
  showNotices(feed, outbox, retry);
  if (!feed.status) return;
  document.body.dataset.role = feed.status.you.role;
  showCard(desk.draft);
  marks.show(feed.status, feed.questions);
  exporting.show(feed.status);
  showActions(desk);
  showProgress(feed.status, feed.questions);
  recent.show(feed.recent, feed.questions, desk.draft?.text.id);
  questions.show(); // It measures the page, so it follows the other changes and one layout serves them all.
  navigation.show();
  announce();
}

desk.onChange = () => {
  remark = "";
  render();
};
desk.onRemark = (words) => {
  news = remark = words;
  render();
};
desk.onNews = (sentence) => (news = sentence);
outbox.onChange = render;
outbox.onSettle = (entry, reply) => desk.settle(entry, reply);
feed.showing = () => desk.draft?.text.id;
feed.onChange = () => {
  if (!connected && !feed.problem) outbox.send();
  connected = !feed.problem;
  render();
};

byId("undo").addEventListener("click", () => desk.undo());
byId("skip").addEventListener(
  "click",
  once(() => desk.skip()),
);
byId("keep").addEventListener("click", () => desk.leaveReview());
for (const id of ["help", "export", "guidelines"])
  byId(id).addEventListener("click", () => byId(`${id}-dialog`).showModal());
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest(".close")) && dialog.close());
}
if (navigator.platform.startsWith("Mac"))
  for (const key of document.querySelectorAll(".undo-key")) key.textContent = "⌘Z";

addEventListener("beforeunload", (event) => outbox.pending.length > 0 && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || retry());
listenToKeys(desk, questions, recent);
followToken(retry);
feed.refresh();
