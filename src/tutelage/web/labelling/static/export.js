// The dialog that downloads the labelled file.

import { download } from "./server/api.js";
import { byId, el, fill, userText } from "./dom.js";
import { percent } from "./words.js";
import { Outcome, field, form, precisionInput, select, submit } from "./controls.js";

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

  constructor(server, saves) {
    const format = select(FORMATS, "xlsx");
    const precision = precisionInput();
    const sure = Object.assign(field("Precision wanted, %", precision), { hidden: true });
    const content = select(CONTENTS, "auto", { onchange: () => (sure.hidden = content.value !== "sure") });
    const start = async () => {
      if (this.#busy) return;
      await saves.send();
      if (saves.pending.length) return this.#outcome.say("Some answers are not saved yet. Try again once they are.");
      const body = {
        format: format.value,
        predictions: content.value !== "none",
        model: content.value === "auto" ? "auto" : "fast",
        precision: content.value === "sure" ? precision.valueAsNumber / 100 : null,
      };
      this.#busy = true;
      const messages = await this.#outcome.run(() => download("export", body, server.status.name), "Preparing the file…");
      this.#busy = false;
      if (messages)
        this.#outcome.say(
          el(
            "div",
            el("p", "Downloaded."),
            messages.map((message) => userText(message, "p.note")),
          ),
        );
    };
    const go = submit("Download", "button.primary");
    fill(byId("download"), form(start, field("Format", format), field("With", content), sure, go), this.#outcome.node);
  }

  show({ export: progress }) {
    if (this.#busy && progress) this.#outcome.say(`${progress.task}: ${percent(progress.progress)}`);
  }
}
