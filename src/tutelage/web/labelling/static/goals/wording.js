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

export function nextStep({ phase, checks, found, read, may_be_left: left }, encoder) {
  if (phase === "checking") return `The model is fixed, and you are checking it: ${plural(checks, "check")} so far.`;
  if (phase === "hunting") return `${number(found)} found in ${number(read)} read. Up to ${number(left)} may be left.`;
  const encoded = ["ready", "off", "failed"].includes(encoder.state);
  return `The model is learning. Random checks follow once it is good enough${encoded ? "" : " and all texts are encoded"}.`;
}
