// The fields that describe a new question.

import { checkbox, field, input, select, tick } from "../controls.js";
import { el, fill, userText } from "../dom.js";
import { ApiError } from "../server/api.js";
import { percent } from "../words.js";

const KINDS = [
  ["choice", "One label"],
  ["multi", "Any number of labels"],
  ["rating", "A rating"],
];

/** Latin, Chinese, Japanese and Arabic commas. */
const COMMAS = /[,，、،]/;

const EXAMPLES = "billing\nlate delivery\nother";

const labelKey = (label) => label.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
const sameLabel = (a, b) => labelKey(a) === labelKey(b);

/** Groups of the same name make one label. */
const distinctNames = (groups) => [...new Map(groups.map(({ name }) => [labelKey(name), name])).values()];

export function newQuestion(usualName = "") {
  const useColumn = checkbox(false);
  const ofColumn = el("div");
  const forgetColumn = () => {
    useColumn.checked = false;
    fill(ofColumn);
  };
  const name = input(usualName, { required: "", oninput: forgetColumn });
  const kind = select(KINDS, "choice", { onchange: adapt });
  const labels = el("textarea", { rows: 4, dir: "auto", required: "", placeholder: EXAMPLES });
  const [low, high] = [1, 5].map((value) => input(value, { type: "number", step: "any", required: "" }));
  const hint = "One on each line, or with commas. The model reads them, so give them telling names.";
  const fromGroups = el("div.from-groups");
  let groups = [];
  const ofLabels = field("Labels", labels, hint);
  const ofRating = el("div.controls", field("From", low), field("To", high));

  function adapt() {
    const rating = kind.value === "rating";
    fromGroups.hidden = ofLabels.hidden = labels.disabled = rating;
    ofRating.hidden = low.disabled = high.disabled = !rating;
  }

  adapt();
  /** Two columns that are pasted from a spreadsheet are labels and their descriptions. */
  function codebook() {
    const lines = labels.value.split(/[\n\t]/.test(labels.value.trim()) ? "\n" : COMMAS);
    const rows = lines.map((line) => line.trim().split("\t")).filter(([label]) => label);
    const described = rows.filter((row) => row.length > 1).map(([label, ...rest]) => [label, rest.join(" ")]);
    const typed = rows.map(([label]) => label);
    return {
      labels: [...distinctNames(groups).filter((name) => !typed.some((label) => sameLabel(label, name))), ...typed],
      descriptions: Object.fromEntries(described),
      groups: groups.map(({ id }) => id),
    };
  }

  return {
    node: el(
      "div.new-question",
      el("div.controls", field("Question’s name", name), field("The answer is", kind)),
      ofColumn,
      fromGroups,
      ofLabels,
      ofRating,
    ),
    focus: () => name.focus(),
    /** The chosen ones among these groups become labels, beside those that are typed. */
    takeGroups(all) {
      groups = all.filter(({ chosen }) => chosen);
      const size = (some) => some.reduce((sum, group) => sum + group.size, 0);
      const rest = groups.length < all.length ? " For the rest, add a label such as “other”." : "";
      fill(
        fromGroups,
        groups.length > 0 && [
          el(
            "p.chips",
            distinctNames(groups).map((label) => userText(label, "span.chip")),
          ),
          el("p.note", `These groups hold ${percent(size(groups) / size(all))} of the texts.${rest}`),
        ],
      );
      labels.required = !groups.length;
      labels.placeholder = groups.length ? "" : EXAMPLES;
      ofLabels.firstChild.textContent = groups.length ? "More labels" : "Labels";
    },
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
      ...(kind.value === "rating" ? { low: low.valueAsNumber, high: high.valueAsNumber } : codebook()),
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
