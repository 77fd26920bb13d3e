// A goal and its progress, put into words.

import { userText } from "../dom.js";
import { number, plural } from "../words.js";

/** Rounds down, so that no more is claimed than has been shown. */
const share = (value) => `${number(Math.floor(value * 1000 + 1e-9) / 10)}%`;

/** The goal as `--goal` takes it. */
export const goalSpec = (question, kind, percentage, label) =>
  `${question}.${kind}${kind === "recall" ? `:${label}` : ""}=${Number((percentage / 100).toFixed(8))}`;

/** What a goal says about the corpus, for its target or for another share. */
export function claim({ kind, label, target }, value = target) {
  if (kind === "recall") return [`at least ${share(value)} of the texts with `, userText(label, "q"), " are found"];
  return [`at least ${share(value)} of the ${kind === "accuracy" ? "rows" : "sure predictions"} are right`];
}

/** A forecast is not exact, and should not look it. */
export const roughly = (count, noun) => plural(count < 20 ? count : Number(count.toPrecision(2)), noun);

export function nextStep({ phase, attempt, checks, rechecks, found, read, may_be_left: left }, encoder) {
  if (phase === "hunting") return `${number(found)} found in ${number(read)} read. Up to ${number(left)} may be left.`;
  if (rechecks) return `An answer was changed, so it takes at least ${plural(rechecks, "more check")}.`;
  if (phase === "checking") return `The model is fixed, and you are checking it: ${plural(checks, "check")} so far.`;
  if (attempt > 1) return "The checks found too many mistakes. The model learns on, and is then checked again.";
  const encoded = ["ready", "off", "failed"].includes(encoder.state);
  return `The model is learning. Random checks follow once it is good enough${encoded ? "" : " and all texts are encoded"}.`;
}

export function aboutSkips({ kind, skipped }) {
  const [noun, worst] = kind === "recall" ? ["skipped text", "may have the label"] : ["skipped row", "may be wrong"];
  return `${plural(skipped, noun)} ${worst}. You can answer skipped texts in the Texts view.`;
}
