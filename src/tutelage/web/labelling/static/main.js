// Connects the parts of the page.

import { AddedNotice } from "./added.js";
import { byId, setText } from "./dom.js";
import { ExportDialog } from "./export.js";
import { FindingsForm } from "./findings.js";
import { GoalDialog } from "./goals/dialog.js";
import { showGoals } from "./goals/progress.js";
import { showCard } from "./label/card.js";
import { listenToKeys } from "./label/keys.js";
import { Labelling } from "./label/labelling.js";
import { Marks } from "./label/marks.js";
import { showProgress } from "./label/progress.js";
import { QuestionList } from "./label/question-list.js";
import { Recent } from "./label/recent.js";
import { showScreen } from "./label/screens.js";
import { Navigation } from "./navigation.js";
import { showMessage, showNotices, showSaveState } from "./notices.js";
import { ignoreDoublePresses } from "./presses.js";
import { SaveQueue } from "./server/save-queue.js";
import { ServerState } from "./server/server-state.js";
import { followToken } from "./server/token.js";
import { excerpt } from "./words.js";

const SPOKEN_LENGTH = 600;

const saves = new SaveQueue();
const server = new ServerState(saves);
const labelling = new Labelling(server, saves);
const questions = new QuestionList(labelling);
const recent = new Recent((text) => {
  labelling.open(text);
  questions.focus();
});
const navigation = new Navigation(server, labelling, saves, () => questions.focus());
const marks = new Marks(labelling, saves, navigation);
const exporting = new ExportDialog(server, saves, labelling);
const added = new AddedNotice(navigation);
const findings = new FindingsForm(server, saves, labelling);
new GoalDialog(navigation);

let news = "";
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
  byId("undo").setAttribute("aria-disabled", !canUndo);
  byId("skip").hidden = !draft || draft.revisited;
  byId("keep").hidden = !draft?.revisited;
  setText(byId("keep-words"), draft?.unsaved ? "Save and go back" : draft?.stepCount ? "Go back" : "Leave as it is");
  setText(byId("hint"), draft?.unsaved ? "This text is not saved yet" : "");
}

const unsavedOnScreen = () => Boolean(labelling.draft?.unsaved || document.querySelector("#view .unsaved"));

function render() {
  labelling.update(navigation.current === "label");
  showScreen(server, saves, labelling);
  showMessage(labelling.message);
  showNotices(server, saves, retry);
  if (!server.status) return;
  document.body.dataset.role = server.status.you.role;
  showCard(labelling.draft);
  marks.show(server.status, server.questions);
  exporting.show(server.status, server.questions);
  added.show();
  findings.show(server.status);
  showActions(labelling);
  showProgress(server.status, server.questions);
  showGoals(server.status, server.questions);
  recent.show(server.recent, server.questions, labelling.draft?.text.id);
  questions.show(); // It measures the page, so it follows the other changes and one layout serves them all.
  navigation.show();
  showSaveState(saves, unsavedOnScreen());
  announce();
}

labelling.onChange = render;
labelling.onNews = (sentence) => (news = sentence);
navigation.onChange = render;
saves.onChange = render;
saves.onSettle = (entry, reply) => labelling.takeReply(entry, reply);
saves.onOtherTab = (entry) => labelling.leaveToOtherTab(entry);
server.showing = () => labelling.draft?.text.id;
server.wantsTexts = () => navigation.current === "label";
server.onShownText = (text) => labelling.follow(text);
// The server still takes the former names of questions and labels, but the screen will not show them.
server.beforeNewQuestions = () => labelling.save();
server.onFirstStatus = () => {
  saves.open(server.scope);
  labelling.resume();
};
server.onChange = () => {
  if (!connected && !server.problem) saves.send();
  connected = !server.problem;
  render();
};

byId("undo").addEventListener("click", () => labelling.undo());
for (const id of ["skip", "keep"]) byId(id).addEventListener("click", () => labelling.skip());
for (const type of ["input", "saved"])
  byId("view").addEventListener(type, () => showSaveState(saves, unsavedOnScreen()));
for (const id of ["help", "export", "guidelines"])
  byId(id).addEventListener("click", () => byId(`${id}-dialog`).showModal());
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest(".close")) && dialog.close());
}
if (navigator.platform.startsWith("Mac"))
  for (const key of document.querySelectorAll(".undo-key")) key.textContent = "⌘Z";

// A page may be closed without notice once it is hidden, so what it shows is saved then.
function saveScreen() {
  labelling.save();
  marks.saveNote();
  render();
}

document.addEventListener("visibilitychange", () => (document.hidden ? saveScreen() : retry()));
addEventListener("beforeunload", (event) => {
  saveScreen();
  if (saves.pending.length || unsavedOnScreen()) event.preventDefault();
});
addEventListener("pagehide", () => labelling.suspend());
ignoreDoublePresses();
listenToKeys(labelling, questions, recent);
followToken(retry);
server.refresh();
