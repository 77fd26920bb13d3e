// The part of the export dialog that downloads the findings.

import { Outcome, button, checkbox, field, form, same, select, setOptions, submit, tick } from "./controls.js";
import { byId, el, fill, refill } from "./dom.js";
import { request } from "./server/api.js";
import { percent } from "./words.js";

const FORMATS = [
  ["html", "A page, to read or print"],
  ["xlsx", "Excel tables"],
];
const MODELS = [
  ["auto", "The best predictions"],
  ["fast", "Quick predictions"],
];
const DATE_ORDERS = [
  ["", "Choose"],
  ["day", "3 April"],
  ["month", "4 March"],
];

export class FindingsForm {
  #outcome = new Outcome();
  #busy = false;
  #by = el("div.controls", { role: "group", "aria-label": "Compare by" });
  #over = select([]);
  #overField = field("Over time", this.#over);

  constructor(server, saves, labelling) {
    const [format, model, order] = [FORMATS, MODELS, DATE_ORDERS].map((options) => select(options));
    const orderField = field("03/04 means", order);
    orderField.hidden = this.#overField.hidden = true;
    const cancel = button("Cancel the findings", () => request("export/cancel", {}).catch(() => {}), { hidden: "" });
    const start = async () => {
      labelling.save();
      await saves.send();
      if (saves.pending.length) return this.#outcome.say("Some answers are not saved yet. Try again once they are.");
      const body = {
        format: format.value,
        by: [...this.#by.querySelectorAll(":checked")].map(({ value }) => value),
        over: this.#over.value || null,
        day_first: order.value ? order.value === "day" : null,
        model: model.value,
      };
      [this.#busy, cancel.hidden] = [true, false];
      await this.#outcome.download("findings", body, server.status.name, "Preparing the findings…");
      [this.#busy, cancel.hidden] = [false, true];
      if (this.#outcome.node.textContent.includes("the day or the month comes first")) {
        orderField.hidden = false;
        this.#outcome.say("The dates do not show whether the day or the month comes first. Choose what 03/04 means.");
      }
    };
    const fields = [field("Findings as", format), field("From", model), this.#overField, orderField];
    fill(
      byId("findings"),
      el("h3", "Findings for a reader"),
      el("p", "How common each label is, with typical texts and how far the labels were checked."),
      this.#by,
      form(start, fields, submit("Get the findings")),
      this.#outcome.node,
      cancel,
    );
    const dialog = byId("export-dialog");
    new MutationObserver(() => dialog.open && this.#loadColumns()).observe(dialog, { attributeFilter: ["open"] });
  }

  show({ export: progress }) {
    if (this.#busy && progress) this.#outcome.say(`${progress.task}: ${percent(progress.progress)}`);
  }

  async #loadColumns() {
    // Whatever is wrong with the server, the download says so.
    const columns = await request("findings").catch(() => null);
    if (!columns) return;
    const ticks = () => columns.by.map((name) => tick(name, checkbox(false, { value: name })));
    refill(this.#by, columns.by, () => columns.by.length > 0 && [el("span", "Compare by"), ticks()]);
    setOptions(this.#over, [["", "No"], ...same(columns.over)], this.#over.value || columns.over[0]);
    this.#overField.hidden = !columns.over.length;
  }
}
