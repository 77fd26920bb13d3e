// The texts in groups, those that the labels cover least first.

import { field, same, select, setOptions } from "../controls.js";
import { el, setText } from "../dom.js";
import { isUncovered } from "../groups/group-card.js";
import { GroupList } from "../groups/group-list.js";
import { number, plural } from "../words.js";

function lead(groups) {
  if (!groups[0]?.coverage) return "Texts that are alike stand together.";
  const count = groups.filter(isUncovered).length;
  return count
    ? `${number(count)} of the ${plural(groups.length, "group")} may need a label, or more answers. ` +
        "Texts there were skipped, got “other”, or leave the model unsure."
    : "The labels seem to cover all these groups. Ask for more groups to see smaller topics.";
}

export class GroupsView {
  title = "Groups";
  #app;
  #groups;
  #lead = el("p.lead");
  #question = select([], null, { onchange: () => this.show() });
  #chooser = el("div.controls", field("Hold them against the question", this.#question));

  constructor(app) {
    this.#app = app;
    this.#groups = new GroupList(app, { settingUp: false });
    this.#groups.onChange = () => setText(this.#lead, lead(this.#groups.groups));
    this.node = el("div", this.#lead, this.#chooser, this.#groups.node);
  }

  show() {
    const names = this.#app.server.questions.filter(({ labels }) => labels).map(({ name }) => name);
    setOptions(this.#question, same(names));
    this.#chooser.hidden = names.length < 2;
    this.#groups.show(this.#question.value || null);
  }

  update() {
    this.#groups.update();
  }
}
