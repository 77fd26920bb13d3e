// How far each goal has come, beside the text, and above it those that are met.

import { button } from "../controls.js";
import { byId, el, refill, setText, userText } from "../dom.js";
import { findsCurve } from "../views/curve.js";
import { plural } from "../words.js";
import { aboutSkips, claim, nextStep, roughly } from "./wording.js";

function forecast({ met, answers_left: left, skipped }) {
  if (met) return el("b.met", "Met");
  if (left !== null) return el("b", `About ${roughly(left, "answer")} left`);
  return skipped ? "It cannot be said how many answers are left." : "It is too early to say how many answers are left.";
}

function progress({ name, goal }, named, encoder) {
  const certified = goal.met && goal.phase !== "hunting";
  return el(
    "section",
    el("h2", "Goal", named && [" for ", userText(name)], ": ", claim(goal)),
    el("p", forecast(goal)),
    goal.bound > 0 && el("p", "Shown so far: ", claim(goal, goal.bound), "."),
    !certified && el("p.note", nextStep(goal, encoder)),
    certified && goal.checks > 0 && el("p.note", `From ${plural(goal.checks, "random check")}, with 95% confidence.`),
    !goal.met && goal.skipped > 0 && el("p.note", aboutSkips(goal)),
    goal.read > 0 && findsCurve(goal.curve),
  );
}

function metNotice({ name, goal }, named, mayExport) {
  const title = el("strong", "Goal met", named && [" for ", userText(name)]);
  return el(
    "div.notice.mode",
    el("div", title, ": with 95% confidence, ", claim(goal), "."),
    mayExport && button("Export the result", () => byId("export-dialog").showModal(), {}, "button.primary"),
  );
}

export function showGoals({ encoder, you }, questions) {
  const pursued = questions.filter(({ goal }) => goal).map(({ name, goal }) => ({ name, goal }));
  const met = pursued.filter(({ goal }) => goal.met);
  const [named, isOwner] = [questions.length > 1, you.role === "owner"];
  refill(byId("goals"), [pursued, named, encoder.state], () => pursued.map((each) => progress(each, named, encoder)));
  const claims = met.map(({ name, goal }) => [name, goal.kind, goal.label, goal.target]);
  refill(byId("goals-met"), [claims, named, isOwner], () => met.map((each) => metNotice(each, named, isOwner)));
  setText(byId("goal"), pursued.length ? "Change the goal" : "Set a goal");
  byId("goal-panel").hidden = !questions.length || !(isOwner || pursued.length);
}
