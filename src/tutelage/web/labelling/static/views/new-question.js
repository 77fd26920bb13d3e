// The fields that describe a new question.

import { checkbox, field, input, select, tick } from "../controls.js";
import { el, fill } from "../dom.js";
import { ApiError } from "../server/api.js";

const KINDS = [
  ["choice", "One label"],
  ["multi", "Any number of labels"],
  ["rating", "A rating"],
];

/** Latin, Chinese, Japanese and Arabic commas. */
const COMMAS = /[,，、،]/;

export function newQuestion(usualName = "") {
  const useColumn = checkbox(false);
  const ofColumn = el("div");
  const forgetColumn = () => {
    useColumn.checked = false;
    fill(ofColumn);
  };
  const name = input(usualName, { required: "", oninput: forgetColumn });
  const kind = select(KINDS, "choice", { onchange: adapt });
  const labels = el("textarea", { rows: 4, dir: "auto", required: "", placeholder: "billing\nlate delivery\nother" });
  const [low, high] = [1, 5].map((value) => input(value, { type: "number", step: "any", required: "" }));
  const hint = "One on each line, or with commas. The model reads them, so give them telling names.";
  const ofLabels = field("Labels", labels, hint);
  const ofRating = el("div.controls", field("From", low), field("To", high));

  function adapt() {
    const rating = kind.value === "rating";
    ofLabels.hidden = labels.disabled = rating;
    ofRating.hidden = low.disabled = high.disabled = !rating;
  }

  adapt();
  const listed = () =>
    labels.value.split(labels.value.trim().includes("\n") ? "\n" : COMMAS).filter((label) => label.trim());
  return {
    node: el(
      "div.new-question",
      el("div.controls", field("Question’s name", name), field("The answer is", kind)),
      ofColumn,
      ofLabels,
      ofRating,
    ),
    focus: () => name.focus(),
    /** Offers the column that a refusal names, if it is about this question. */
    offerColumn({ question, column }) {
      if (!column || question !== name.value.trim()) return;
      fill(ofColumn, tick(`Take the values in the column “${column}” as answers to this question`, useColumn));
      name.focus();
    },
    value: () => ({
      name: name.value,
      use_column: useColumn.checked,
      kind: kind.value,
      ...(kind.value === "rating" ? { low: low.valueAsNumber, high: high.valueAsNumber } : { labels: listed() }),
    }),
  };
}

/** Waits for the request that adds these questions. If one is named like a column, it asks what is meant. */
export async function askingAboutColumns(questions, adding) {
  try {
    return await adding;
  } catch (error) {
    if (error instanceof ApiError) for (const question of questions) question.offerColumn(error.reply);
    throw error;
  }
}
