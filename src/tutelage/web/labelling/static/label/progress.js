// How far the project is: texts answered, examples per label, and what the model and the encoder are doing.

import { byId, el, meter, refill, setText, tint, userText } from "../dom.js";
import { exportedLine } from "../exported.js";
import { headline, number, percent, plural, range } from "../words.js";

function overall({ texts, skipped, remaining, begun }) {
  const done = texts - remaining;
  const bar = { role: "progressbar", "aria-label": "Texts done", "aria-valuemax": texts, "aria-valuenow": done };
  return [
    el("p.total", el("b", number(done)), ` of ${plural(texts, "text")} ${skipped > 0 ? "done" : "answered"}`),
    el("div", bar, meter(texts ? done / texts : 0)),
    el(
      "p.note",
      skipped > 0 && `${number(skipped)} skipped · `,
      `${number(remaining)} left`,
      begun > 0 && `, ${number(begun)} of them begun`,
    ),
  ];
}

function standing(question, named) {
  const { audit, audit_sample: sample, baseline, caveats, advice, goal } = question;
  const name = named && userText(`${question.name}: `);
  // A goal asks few audit questions, and says for itself when to stop.
  if (audit.message) return !goal && el("p.note", name, audit.message);
  const { title, interval, format } = headline(question);
  const scope = sample.rows && ` for the first ${plural(sample.rows, "row")}`;
  const bounds = el("span.note", `(${range(interval, format)})`);
  const exported = exportedLine(question, name);
  return el(
    "div",
    exported ?? el("p", name, el("b", format(interval.estimate)), ` ${title} `, bounds, scope),
    exported && el("p.note", `Fast model on new texts: ${format(interval.estimate)} ${title} `, bounds),
    [baseline?.message, ...caveats, !goal && advice?.message].map((sentence) => sentence && el("p.note", sentence)),
  );
}

function labelCounts({ name, labels, counts, retiredCounts }) {
  const retired = [...retiredCounts]
    .filter(([, count]) => count)
    .map(([label, count]) => [`${label} (retired)`, count]);
  const listed = [...labels.map((label) => [label, counts.get(label) ?? 0]), ...retired];
  const most = listed.reduce((largest, [, count]) => Math.max(largest, count), 1);
  const unseen = listed.filter(([, count]) => !count).length;
  const rows = listed.map(([label, count], index) => {
    const amount = count ? [meter(count / most), el("span.count", number(count))] : el("span.unseen", "no example yet");
    return tint(el("li", el("span.dot"), userText(label, "span.name"), amount), index);
  });
  const long = labels.length > 10;
  return [
    el("ul.counts", { tabindex: long ? 0 : null, "aria-label": `Examples per label of ${name}` }, rows),
    long && unseen > 0 && el("p.note", `${number(unseen)} of ${labels.length} labels without an example`),
  ];
}

function questionCounts(question, _, all) {
  const title = all.length > 1 || !question.labels ? userText(question.name, "h2") : el("h2", "Labels");
  if (question.labels) return el("section", title, labelCounts(question));
  const mean = typeof question.mean === "number" && ` · mean ${number(question.mean)}`;
  return el("section", title, el("p.note", plural(question.answered, "rating"), mean));
}

function modelWords({ state, answers, behind }) {
  if (state === "starting") return "Model starting";
  if (state === "failed") return "Model failed: texts come in random order";
  if (!answers) return "Model ready for your first answer";
  return `Model has learnt from ${plural(answers, "text")}${behind > 2 ? `, ${number(behind)} behind` : ""}`;
}

function encoderWords({ state, progress }) {
  const share = typeof progress === "number" ? ` · ${percent(progress)}` : "";
  return {
    loading: "Loading the encoder",
    downloading: `Downloading the encoder${share}`,
    encoding: `Encoding the texts${share}`,
    ready: "Encoder ready",
    off: "No encoder: word features only",
    failed: "Encoder failed: word features only",
  }[state];
}

function slowWords({ state, task, progress, served }) {
  if (state === "training") return task ? `Slow model · ${task} · ${percent(progress)}` : "Slow model starting";
  if (state === "failed") return "Slow model failed: the fast one serves";
  if (!served) return "Slow model follows from 50 answers";
  const verdicts = Object.values(served.questions);
  const answers = plural(Math.max(...verdicts.map((verdict) => verdict.answers)), "answer");
  return verdicts.some((verdict) => verdict.kept)
    ? `Slow model ready, from ${answers}`
    : `Slow model no better at ${answers}`;
}

function part(source, words, explained = source.state !== "failed") {
  const working = ["starting", "loading", "downloading", "encoding", "training"].includes(source.state);
  return el(
    "li",
    { "data-state": working ? "working" : source.state },
    el("p", words),
    typeof source.progress === "number" && meter(source.progress),
    source.name && source.state !== "off" && userText(source.name, "p.note"),
    // A failure that affects the labelling is explained above the text instead.
    source.message && explained && userText(source.message, "p.note"),
  );
}

export function showProgress(status, questions) {
  const { name, texts, begun, skipped, remaining, model, encoder, slow } = status;
  document.title = `${name} · Tutelage`;
  setText(byId("project"), name);
  byId("bar").style.setProperty("--share", texts ? 1 - remaining / texts : 0);
  refill(byId("overall"), [texts, begun, skipped, remaining], () => overall(status));

  // One line is enough to say that it is too early.
  const measured = questions.filter(({ audit }) => !audit.message);
  const shown = measured.length ? measured : questions.slice(0, 1);
  const named = measured.length > 0 && questions.length > 1;
  refill(byId("standing"), [shown, named], () => shown.map((question) => standing(question, named)));

  const lists = () => [...byId("counts").querySelectorAll(".counts")];
  let places = [];
  const rebuild = () => {
    // Only when it is needed, since reading a scroll position lays the page out.
    places = lists().map((list) => ({ top: list.scrollTop, focused: list === document.activeElement }));
    return questions.map(questionCounts);
  };
  if (refill(byId("counts"), status.questions, rebuild)) {
    lists().forEach((list, index) => {
      list.scrollTop = places[index]?.top ?? 0;
      if (places[index]?.focused) list.focus({ preventScroll: true });
    });
  }
  refill(byId("learning"), [model, encoder, slow], () => [
    model && part(model, modelWords(model)),
    encoder && part(encoder, encoderWords(encoder)),
    slow && slow.state !== "off" && encoder.state !== "failed" && part(slow, slowWords(slow), true),
  ]);
}
