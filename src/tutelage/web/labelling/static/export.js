// The dialog that downloads the labelled file.

import { Outcome, button, checkbox, field, form, precisionInput, select, submit, tick } from "./controls.js";
import { byId, el, fill, refill, userText } from "./dom.js";
import { claim } from "./goals/wording.js";
import { request } from "./server/api.js";
import { percent, plural } from "./words.js";

const FORMATS = [
  ["xlsx", "Excel"],
  ["csv", "CSV"],
  ["tsv", "TSV"],
  ["jsonl", "JSON Lines"],
  ["json", "JSON"],
  ["parquet", "Parquet"],
  ["label-studio", "Label Studio"],
  ["doccano", "doccano"],
  ["prodigy", "Prodigy"],
  ["argilla", "Argilla"],
  ["fasttext", "fastText"],
];
const CONTENTS = [
  ["auto", "Answers and the best predictions"],
  ["fast", "Answers and quick predictions"],
  ["sure", "Answers and only sure predictions"],
  ["none", "Answers only"],
];
// What to export once a goal is met, and what that holds.
const AFTER_GOAL = {
  accuracy: ["auto", "With predictions, the file holds exactly the certified labels."],
  precision: ["sure", "With only sure predictions, the file holds exactly the certified ones."],
  recall: ["none", "They are among your answers."],
};

function lead(met, named) {
  if (!met.length) return el("p", "There is no need to label everything: the model predicts the rest.");
  return met.map(({ name, goal }) =>
    el("p", "Goal met", named && [" for ", userText(name)], ": ", claim(goal), `. ${AFTER_GOAL[goal.kind][1]}`),
  );
}

export class ExportDialog {
  #outcome = new Outcome();
  #busy = false;
  #preselect;

  constructor(server, saves, labelling) {
    const format = select(FORMATS, "xlsx");
    const precision = precisionInput();
    const sure = field("Precision wanted, %", precision);
    const content = select(CONTENTS, "auto");
    const provenance = checkbox(false);
    const adapt = () => {
      // A field that is only hidden would still stop the form with a value that is out of range.
      sure.hidden = precision.disabled = content.value !== "sure";
      if (!this.#busy) this.#outcome.say();
    };
    this.#preselect = ({ kind, target }) => {
      content.value = AFTER_GOAL[kind][0];
      if (kind === "precision") precision.value = Number((target * 100).toFixed(6));
      adapt();
    };
    // The download says what came of it.
    const cancel = button("Cancel the export", () => request("export/cancel", {}).catch(() => {}), { hidden: "" });
    const start = async () => {
      labelling.save();
      await saves.send();
      if (saves.pending.length) return this.#outcome.say("Some answers are not saved yet. Try again once they are.");
      const body = {
        format: format.value,
        predictions: content.value !== "none",
        model: content.value === "auto" ? "auto" : "fast",
        precision: content.value === "sure" ? precision.valueAsNumber / 100 : null,
        provenance: provenance.checked,
      };
      [this.#busy, cancel.hidden] = [true, false];
      await this.#outcome.download("export", body, server.status.name, "Preparing the file…");
      [this.#busy, cancel.hidden] = [false, true];
    };
    const fields = [field("Format", format), field("With", content), sure];
    const forPaper = tick("Add each coder’s answers and the audit sample, for a paper", provenance);
    const choices = form(start, fields, submit("Download", "button.primary"), forPaper);
    choices.addEventListener("input", adapt);
    byId("export-dialog").addEventListener("close", adapt);
    adapt();
    fill(byId("download"), choices, this.#outcome.node, cancel);
  }

  show({ export: progress }, questions) {
    const met = questions.filter(({ goal }) => goal?.met);
    const claims = met.map(({ name, goal }) => [name, goal.kind, goal.label, goal.target]);
    const changed = refill(byId("export-lead"), claims, () => lead(met, questions.length > 1));
    if (changed && met.length && !byId("export-dialog").open) this.#preselect(met[0].goal);
    if (!this.#busy || !progress) return;
    const seconds = progress.seconds_left;
    const left = seconds >= 90 ? plural(Math.round(seconds / 60), "minute") : plural(seconds, "second");
    this.#outcome.say(`${progress.task}: ${percent(progress.progress)}${seconds ? `, about ${left} left` : ""}`);
  }
}
