// The dialog that downloads the labelled file.

import { Outcome, field, form, precisionInput, select, submit } from "./controls.js";
import { byId, fill } from "./dom.js";
import { percent } from "./words.js";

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
  ["auto", "Answers and the best predictions (minutes)"],
  ["fast", "Answers and quick predictions"],
  ["sure", "Answers and only sure predictions"],
  ["none", "Answers only"],
];

export class ExportDialog {
  #outcome = new Outcome();
  #busy = false;

  constructor(server, saves, labelling) {
    const format = select(FORMATS, "xlsx");
    const precision = precisionInput();
    const sure = field("Precision wanted, %", precision);
    const content = select(CONTENTS, "auto");
    const adapt = () => {
      // A field that is only hidden would still stop the form with a value that is out of range.
      sure.hidden = precision.disabled = content.value !== "sure";
      if (!this.#busy) this.#outcome.say();
    };
    const start = async () => {
      labelling.save();
      await saves.send();
      if (saves.pending.length) return this.#outcome.say("Some answers are not saved yet. Try again once they are.");
      const body = {
        format: format.value,
        predictions: content.value !== "none",
        model: content.value === "auto" ? "auto" : "fast",
        precision: content.value === "sure" ? precision.valueAsNumber / 100 : null,
      };
      this.#busy = true;
      await this.#outcome.download("export", body, server.status.name, "Preparing the file…");
      this.#busy = false;
    };
    const fields = [field("Format", format), field("With", content), sure];
    const choices = form(start, fields, submit("Download", "button.primary"));
    choices.addEventListener("input", adapt);
    byId("export-dialog").addEventListener("close", adapt);
    adapt();
    fill(byId("download"), choices, this.#outcome.node);
  }

  show({ export: progress }) {
    if (this.#busy && progress) this.#outcome.say(`${progress.task}: ${percent(progress.progress)}`);
  }
}
