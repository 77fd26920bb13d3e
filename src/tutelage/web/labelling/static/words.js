// Numbers, answers and commands, put into words.

import { NOT_APPLICABLE, storedAnswers } from "./question.js";

const REASONS = new Map([
  ["label-name", "It resembles a label’s name"],
  ["coverage", "It is unlike the texts you have answered"],
  ["uncertain", "The model is unsure about this one"],
  ["entropy", "The model is unsure about this one"],
  ["least-confidence", "The model is unsure about this one"],
  ["breaking-ties", "The model is torn between two answers"],
  ["random", "Picked at random"],
  ["audit", "Picked at random to measure the model, so there is no suggestion"],
  // The same words for both, since knowing that the model doubts a text could sway its answer.
  ...["check", "correction"].map((reason) => [reason, "Asked for the goal, so there is no suggestion"]),
  ["hunt", "It may have the label that you are hunting for"],
  ["overlap", "Someone else has answered this one too"],
  ...["review", "settled", "list", "condition", "manual", "import"].map((unspoken) => [unspoken, ""]),
]);

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const number = (value) => NUMBERS.format(value);

export const plural = (count, noun, nouns = `${noun}s`) => `${number(count)} ${count === 1 ? noun : nouns}`;

/** Rounds down, so that 100% is never claimed early. */
export const percent = (share) => `${Math.floor(share * 100 + 1e-9)}%`;

export const points = (share) =>
  `${(share * 100).toLocaleString("en", { maximumFractionDigits: share < 0.1 || share > 0.99 ? 1 : 0 })}%`;

export const range = ({ low, high }, format) => (low === null ? "" : `${format(low)} to ${format(high)}`);

export const ratingRange = ({ low, high }) => `a number from ${low} to ${high}`;

/** The figure that says most about a question's model. */
export function headline({ accuracy, rmse, micro_f1: f1 }) {
  if (rmse) return { title: "typical error (RMSE)", interval: rmse, format: number };
  const defined = typeof f1?.estimate === "number";
  return { title: defined ? "F1" : "accuracy", interval: defined ? f1 : accuracy, format: points };
}

/** The first line keeps its indentation. */
export const withoutBlankEnds = (text) => text.replace(/^\s*\n/, "").trimEnd();

export function excerpt(text, length = 120) {
  const characters = Array.from(
    text
      .trimStart()
      .slice(0, length * 4)
      .replace(/\s+/g, " "),
  );
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : characters.join("");
}

export function describeReason(reason) {
  return reason ? (REASONS.get(reason) ?? `Chosen by the “${reason}” strategy`) : "";
}

export function describeAnswer(value) {
  if (value === NOT_APPLICABLE) return "not applicable";
  if (Array.isArray(value)) return value.length ? value.join(", ") : "no label applies";
  return String(value);
}

/** All that is stored for a text, in one line. */
export function describeText(text) {
  const parts = [...storedAnswers(text).values()].map(describeAnswer);
  return [...parts, ...(text.skipped ? ["skipped"] : [])].join(" · ");
}

/** The project's folder as one argument for the user's shell. */
export function projectArgument(name) {
  const folder = `${name.startsWith("-") ? "./" : ""}${name}.tutelage`;
  if (/^[\p{L}\p{N}_./-]+$/u.test(folder)) return folder;
  return navigator.platform.startsWith("Win") ? `"${folder}"` : `'${folder.replaceAll("'", "'\\''")}'`;
}
