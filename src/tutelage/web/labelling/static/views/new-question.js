// The fields that describe a new question.

import { el } from "../dom.js";
import { field, input, select } from "../controls.js";

const KINDS = [
  ["choice", "One label"],
  ["multi", "Any number of labels"],
  ["rating", "A rating"],
];

export function newQuestion(usualName = "") {
  const name = input(usualName, { required: "" });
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
    labels.value.split(labels.value.trim().includes("\n") ? "\n" : ",").filter((label) => label.trim());
  return {
    node: el(
      "div.new-question",
      el("div.controls", field("Question’s name", name), field("The answer is", kind)),
      ofLabels,
      ofRating,
    ),
    focus: () => name.focus(),
    value: () => ({
      name: name.value,
      kind: kind.value,
      ...(kind.value === "rating" ? { low: low.valueAsNumber, high: high.valueAsNumber } : { labels: listed() }),
    }),
  };
}
