// Whether everything is saved, and whatever has gone wrong.

import { button } from "./controls.js";
import { byId, el, refill, setText, userText } from "./dom.js";
import { number, plural } from "./words.js";

const LISTED_REFUSALS = 3;

const dismissed = new Set();

function notice(tone, title, details, ...buttons) {
  return el(`div.notice.${tone}`, el("div", el("strong", title), details), buttons);
}

function saveState({ pending, refused, problem, acknowledged }, unsavedOnScreen) {
  if (pending.length && problem) return ["failed", `${number(pending.length)} not saved`];
  if (pending.length) return ["saving", "Saving"];
  if (refused.length) return ["failed", `${number(refused.length)} refused`];
  if (unsavedOnScreen) return ["unsaved", "Not saved yet"];
  return acknowledged ? ["saved", "Saved"] : ["idle", "No changes"];
}

function connection(problem, saves, retry) {
  const unsaved = saves.pending.length;
  const advice = {
    unauthorised: "Open the link printed in the terminal.",
    unreachable: "Is “tutelage label” still running?",
    "other-project": "Start this project again to go on with it.",
  }[problem.kind];
  const kept = saves.durable
    ? "Your answers are kept in this browser"
    : "Keep this tab open: your answers are held in it";
  return notice(
    unsaved ? "bad" : "warning",
    unsaved ? `${plural(unsaved, "change")} not saved yet` : "Not connected",
    userText([problem.message, advice, unsaved && `${kept} and will be sent again.`].filter(Boolean).join(" "), "p"),
    problem.kind === "other-project" && button("Open that project", () => location.reload()),
    button("Retry now", retry),
  );
}

function refusals(saves) {
  const { refused } = saves;
  return notice(
    "bad",
    `The server refused ${plural(refused.length, "change")}`,
    refused.slice(-LISTED_REFUSALS).map((entry) => el("p", userText(entry.refusal), userText(entry.excerpt, "q"))),
    button("Dismiss", () => saves.dismissRefusals()),
  );
}

function failures(status) {
  return [
    ["The model failed, so texts come in random order", status?.model],
    ["The encoder failed, so the model learns from words alone", status?.encoder],
  ]
    .filter(([, source]) => source?.state === "failed")
    .map(([title, { message }]) => ({ title, message, key: `${title} ${message}` }))
    .filter(({ key }) => !dismissed.has(key));
}

/** `unsavedOnScreen` says that something shows as chosen or typed, but is not on its way to the server yet. */
export function showSaveState(saves, unsavedOnScreen) {
  const [state, words] = saveState(saves, unsavedOnScreen);
  byId("saved").dataset.state = state;
  setText(byId("saved"), words);
}

export function showMessage(message) {
  refill(byId("message"), message, () => {
    if (!message) return null;
    return el("div.notice.mode", el("div", userText(message.words)), message.redo && button("Redo", message.redo));
  });
}

export function showNotices(server, saves, retry) {
  // Before the first contact, and when it is locked, the whole page explains the problem.
  const problem = server.status && !server.locked && (saves.problem ?? server.problem);
  const inputs = problem && [problem.message, saves.pending.length, saves.durable];
  refill(byId("connection"), inputs, () => problem && connection(problem, saves, retry));
  refill(byId("refusals"), saves.refused, () => saves.refused.length > 0 && refusals(saves));

  const failed = failures(server.status);
  const dismiss = (key) => {
    dismissed.add(key);
    showNotices(server, saves, retry);
  };
  refill(byId("failures"), failed, () =>
    failed.map(({ title, message, key }) =>
      notice(
        "warning",
        title,
        message && userText(message, "p"),
        button("Dismiss", () => dismiss(key)),
      ),
    ),
  );
}
