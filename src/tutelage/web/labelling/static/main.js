// Connects the parts of the page.

import { showCard } from "./label/card.js";
import { Labelling } from "./label/labelling.js";
import { byId, setText } from "./dom.js";
import { ExportDialog } from "./export.js";
import { ServerState } from "./server/server-state.js";
import { listenToKeys } from "./label/keys.js";
import { Marks } from "./label/marks.js";
import { Navigation } from "./navigation.js";
import { showNotices } from "./notices.js";
import { once } from "./label/option.js";
import { SaveQueue } from "./server/save-queue.js";
import { showProgress } from "./label/progress.js";
import { QuestionList } from "./label/question-list.js";
import { Recent } from "./label/recent.js";
import { showScreen } from "./label/screens.js";
import { followToken } from "./server/token.js";
import { excerpt } from "./words.js";

const SPOKEN_LENGTH = 600;

const saves = new SaveQueue();
const server = new ServerState(saves);
const labelling = new Labelling(server, saves);
const questions = new QuestionList(labelling);
const recent = new Recent((text) => {
  labelling.review(text);
  questions.focus();
});
const navigation = new Navigation(server, labelling, saves, () => questions.focus());
const marks = new Marks(labelling, saves, navigation);
const exporting = new ExportDialog(server, saves);

let news = "";
let remark = "";
let spokenId = null;
let connected = true;

function retry() {
  saves.send();
  server.refresh();
}

/** Tells a screen reader what just happened, and reads it the new text. */
function announce() {
  const text = labelling.draft?.text;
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
  labelling.fill();
  showScreen(server, saves, Boolean(labelling.draft));
  showNotices(server, saves, retry);
  if (!server.status) return;
  document.body.dataset.role = server.status.you.role;
  showCard(labelling.draft);
  marks.show(server.status, server.questions);
  exporting.show(server.status);
  showActions(labelling);
  showProgress(server.status, server.questions);
  recent.show(server.recent, server.questions, labelling.draft?.text.id);
  questions.show(); // It measures the page, so it follows the other changes and one layout serves them all.
  navigation.show();
  announce();
}

labelling.onChange = () => {
  remark = "";
  render();
};
labelling.onRemark = (words) => {
  news = remark = words;
  render();
};
labelling.onNews = (sentence) => (news = sentence);
saves.onChange = render;
saves.onSettle = (entry, reply) => labelling.settle(entry, reply);
server.showing = () => labelling.draft?.text.id;
server.onChange = () => {
  if (!connected && !server.problem) saves.send();
  connected = !server.problem;
  render();
};

byId("undo").addEventListener("click", () => labelling.undo());
byId("skip").addEventListener(
  "click",
  once(() => labelling.skip()),
);
byId("keep").addEventListener("click", () => labelling.leaveReview());
for (const id of ["help", "export", "guidelines"])
  byId(id).addEventListener("click", () => byId(`${id}-dialog`).showModal());
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest(".close")) && dialog.close());
}
if (navigator.platform.startsWith("Mac"))
  for (const key of document.querySelectorAll(".undo-key")) key.textContent = "⌘Z";

addEventListener("beforeunload", (event) => saves.pending.length > 0 && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || retry());
listenToKeys(labelling, questions, recent);
followToken(retry);
server.refresh();
