// Whether everything is saved, and whatever has gone wrong.

import { byId, el, own, refill, setText } from "./dom.js";
import { number, plural } from "./words.js";
import { button } from "./views/parts.js";

const LISTED_REFUSALS = 3;

const dismissed = new Set();

function notice(tone, title, details, ...buttons) {
  return el(`div.notice.${tone}`, el("div", el("strong", title), details), buttons);
}

function saveState({ pending, refused, problem, acknowledged }) {
  if (pending.length && problem) return ["failed", `${number(pending.length)} not saved`];
  if (pending.length) return ["saving", "Saving"];
  if (refused.length) return ["failed", `${number(refused.length)} refused`];
  return acknowledged ? ["saved", "Saved"] : ["idle", "No changes"];
}

function connection(problem, outbox, retry) {
  const unsaved = outbox.pending.length;
  const advice = {
    unauthorised: "Open the link printed in the terminal.",
    unreachable: "Is “tutelage label” still running?",
    "other-project": "Start this project again to go on with it.",
  }[problem.kind];
  const kept = outbox.durable
    ? "Your answers are kept in this browser"
    : "Keep this tab open: your answers are held in it";
  return notice(
    unsaved ? "bad" : "warning",
    unsaved ? `${plural(unsaved, "change")} not saved yet` : "Not connected",
    own([problem.message, advice, unsaved && `${kept} and will be sent again.`].filter(Boolean).join(" "), "p"),
    problem.kind === "other-project" && button("Open that project", () => location.reload()),
    button("Retry now", retry),
  );
}

function refusals(outbox) {
  const { refused } = outbox;
  return notice(
    "bad",
    `The server refused ${plural(refused.length, "change")}`,
    refused.slice(-LISTED_REFUSALS).map((entry) => el("p", own(entry.refusal), own(entry.excerpt, "q"))),
    button("Dismiss", () => outbox.dismissRefusals()),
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

export function showNotices(feed, outbox, retry) {
  const [state, words] = saveState(outbox);
  byId("saved").dataset.state = state;
  setText(byId("saved"), words);

  // Before the first contact the whole page explains the problem.
  const problem = feed.status && (outbox.problem ?? feed.problem);
  const inputs = problem && [problem.message, outbox.pending.length, outbox.durable];
  refill(byId("connection"), inputs, () => problem && connection(problem, outbox, retry));
  refill(byId("refusals"), outbox.refused, () => outbox.refused.length > 0 && refusals(outbox));

  const failed = failures(feed.status);
  const dismiss = (key) => {
    dismissed.add(key);
    showNotices(feed, outbox, retry);
  };
  refill(byId("failures"), failed, () =>
    failed.map(({ title, message, key }) =>
      notice(
        "warning",
        title,
        message && own(message, "p"),
        button("Dismiss", () => dismiss(key)),
      ),
    ),
  );
}
