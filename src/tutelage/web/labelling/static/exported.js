// How many rows an export would get right: the first figure in the sidebar and in the Quality view.

import { el } from "./dom.js";
import { number, percent, plural, range } from "./words.js";

const RIGHT = { choice: "right", multi: "right in all labels", rating: "right within a tenth of the scale" };
const MODELS = { fast: "The fast model", blend: "The blend of the fast and slow models" };

const wouldBeRight = (kind, { rows }) =>
  ` of the ${rows ? `first ${number(rows)} ` : ""}exported rows would be ${RIGHT[kind]}`;

/** For the sidebar, where a met goal speaks for itself. */
export function exportedLine({ exported, kind, audit_sample: sample }, name) {
  if (exported.estimate === null || !exported.predicted) return null;
  const bounds = el("span.note", `(${range(exported, percent)})`);
  return el("p", name, el("b", percent(exported.estimate)), wouldBeRight(kind, sample), " ", bounds);
}

export function exportedFigure({ exported, kind, audit_sample: sample }) {
  const { estimate, model, rows, predicted, message } = exported;
  const block = (share, title, ...words) =>
    el("div.exported", el("p.figure", el("b", share), title), el("p", words), message && el("p.note", message));
  if (model === "certified") {
    const shown = "Random checks have shown that with 95% confidence. The export holds the certified labels.";
    return block(`${percent(exported.low)} or more`, ` of the rows are ${RIGHT[kind]}`, shown);
  }
  if (estimate === null) return message && el("p.exported", message);
  if (!predicted) return el("p.exported", `All ${plural(rows, "row")} have an answer, so none needs a prediction.`);
  return block(
    percent(estimate),
    wouldBeRight(kind, sample),
    `95% interval: ${range(exported, percent)}. Of ${plural(rows, "row")}, ${number(rows - predicted)} have an answer, `,
    `which counts as right. ${MODELS[model]} predicts the other ${number(predicted)}.`,
  );
}
