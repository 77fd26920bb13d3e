// What stands in for a text when there is none, and the commands to run next.

import { byId, el, refill } from "../dom.js";
import { number, plural, projectArgument } from "../words.js";

export function copyable(purpose, line) {
  const code = el("code", line);
  const copy = async ({ currentTarget: button }) => {
    try {
      await navigator.clipboard.writeText(line);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    } catch {
      getSelection().selectAllChildren(code);
    }
  };
  const button = el("button.plain", { type: "button", "aria-label": `Copy: ${purpose}`, onclick: copy }, "Copy");
  return el("div.command", el("p", purpose), el("div", code, button));
}

function nextCommands(name) {
  const project = projectArgument(name);
  return [
    copyable("Export your answers, with predictions", `tutelage export ${project} -o labelled.csv --predictions`),
    copyable("Train a model for new texts", `tutelage train ${project} -o model`),
  ];
}

const SCREENS = {
  loading: () => el("p", "Opening the project…"),
  locked: () => [
    el("h2", "Open the link from the terminal"),
    el("p", "This page has no valid token, and needs one to show your texts."),
    el(
      "p",
      "Open the link that ",
      el("code", "tutelage label"),
      " printed, or your personal one, here or in another tab.",
    ),
  ],
  revoked: ({ problem }) => [el("h2", "This link no longer works"), el("p", problem.message)],
  undoing: () => el("p", "Undoing…"),
  unreachable: ({ problem }) => [
    el("h2", "Not connected"),
    el("p", problem.message, " Check that ", el("code", "tutelage label"), " is running. This page keeps trying."),
  ],
  waiting: () => el("p", "Waiting for the server to send more texts…"),
  unasked: () => [el("h2", "This project has no question yet"), el("p", "Its owner is still setting it up.")],
  held: ({ held }) => [
    el("h2", "The last texts are with other people"),
    el("p", `${plural(held, "text")} still open. Any that are left unanswered come here within two minutes.`),
  ],
  finished: ({ status }, unsaved) => [
    el("img", { src: "static/icon.svg", alt: "", width: 44, height: 44 }),
    el("h2", "Nothing left to label"),
    unsaved
      ? el("p", "Your last changes are not saved yet. Wait for “Saved” before you run these.")
      : el(
          "p",
          plural(status.answered, "text"),
          " answered",
          status.skipped > 0 && `, ${number(status.skipped)} skipped`,
          ".",
        ),
    nextCommands(status.name),
  ],
};

function screenFor({ status, problem, questions, complete, held, locked }, { draft, undoing }) {
  if (locked) return "revoked";
  if (draft) return "labelling";
  if (!status) return problem ? (problem.kind === "unauthorised" ? "locked" : "unreachable") : "loading";
  if (!questions.length) return "unasked";
  if (undoing) return "undoing";
  if (held) return "held";
  return complete ? "finished" : "waiting";
}

export function showScreen(server, saves, labelling) {
  const screen = screenFor(server, labelling);
  const { status, problem } = server;
  const unsaved = saves.pending.length > 0;
  document.body.dataset.screen = screen;
  const inputs = [screen, status?.name, status?.answered, status?.skipped, problem?.message, unsaved, server.held];
  refill(byId("screen"), inputs, () => SCREENS[screen]?.(server, unsaved));
  if (status) refill(byId("commands"), status.name, () => nextCommands(status.name));
}
