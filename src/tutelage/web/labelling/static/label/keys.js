// The keyboard.

import { byId, composes } from "../dom.js";
import { NOT_APPLICABLE } from "../question.js";
import { scrollText } from "./card.js";

/** A point this soon after the digit of a rating belongs to the same number. */
const SAME_NUMBER_MS = 600;
const SCROLL = new Map([
  ["PageDown", 1],
  ["PageUp", -1],
  ["End", Infinity],
  ["Home", -Infinity],
]);

/** The digit on a key. Some layouts put other characters on the digit row, so outside a field its place counts too. */
function digitOf(event, typing) {
  if (/^\d$/.test(event.key)) return event.key;
  return typing || event.shiftKey ? undefined : /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
}

/** The Latin letter on a key, or the one in its place if the layout has another script. */
function letterOf(event) {
  if (/^[a-z]$/i.test(event.key)) return event.key.toLowerCase();
  return /^\P{ASCII}$/u.test(event.key) ? /^Key(\w)$/.exec(event.code)?.[1].toLowerCase() : undefined;
}

export function listenToKeys(labelling, questions, recent) {
  /** The previous key, if it was a digit that gave a rating. */
  let rated = null;
  const letters = new Map([
    ["u", () => labelling.undo()],
    ["z", () => labelling.undo()],
    ["s", () => labelling.skip()],
    ["n", () => labelling.questions.length > 1 && labelling.answer(labelling.draft?.active, NOT_APPLICABLE)],
    ["r", () => recent.focus()],
    ["e", () => byId("export").checkVisibility() && byId("export").click()],
    ["f", () => byId("flag").click()],
    ["c", () => byId("note").click()],
    ["m", () => byId("similar").click()],
    ["g", () => byId("guidelines").hidden || byId("guidelines").click()],
    ["t", () => byId("theme").click()],
  ]);

  /** Keys that only move or scroll, and so may repeat. Returns whether the key was used. */
  function navigate({ key, target, shiftKey }, typing) {
    if (!labelling.draft || target.closest("aside, #reader, #columns")) return false;
    if (SCROLL.has(key) && !(typing && target.value)) return scrollText(SCROLL.get(key));
    if (key === " " && !typing && !target.matches("button")) return scrollText(shiftKey ? -1 : 1);
    if (!key.startsWith("Arrow")) return false;
    if (typing && questions.control.arrow(key)) return true;
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    if (!step) return false;
    if (labelling.questions.length === 1) return scrollText(step / 5);
    labelling.move(step);
    return true;
  }

  function escape(target, typing) {
    if (typing && target.value && target.matches("[role=combobox]")) questions.control.reset();
    else if (target.closest("aside")) questions.focus();
    else if (labelling.draft?.revisited) labelling.skip();
    else if (labelling.draft) questions.leaveField();
  }

  /** What a key would do, or nothing if it is the browser's. */
  function commandFor(event, typing) {
    const { key, target } = event;
    const { control } = questions;
    // A number field has no use for letters, and an empty filter none for "?".
    const spelling = typing && target.matches("[role=combobox]");
    if (key === "Escape") return () => escape(target, typing);
    if (key === "?" && !(spelling && target.value)) return () => byId("help").click();
    if (key === "Enter") {
      const native = target.matches("button:not([role=checkbox], [role=option]), summary, a");
      return control && !native && (() => control.enter());
    }
    if (!typing && control?.field && key === "/" && !digitOf(event)) return () => control.field.focus();
    return !spelling && letters.get(letterOf(event));
  }

  function handle(event) {
    const { target } = event;
    const typing = target.matches("input");
    const previous = rated;
    if (event.key !== "Shift") rated = null;
    if (event.ctrlKey || event.metaKey || event.altKey) {
      if (event.altKey || event.shiftKey || letterOf(event) !== "z") return false;
      if (event.repeat) return true;
      if (typing && target.value && target.matches("[role=combobox]")) questions.control.reset();
      else labelling.undo();
      return true;
    }

    const digit = digitOf(event, typing);
    const isRating = labelling.draft?.active.kind === "rating";
    if (digit && !(typing && target.value) && (event.repeat || questions.control?.digit(digit))) {
      if (isRating && !event.repeat) rated = { digit, at: event.timeStamp };
      return true;
    }
    // Whoever types "4.5" has given a 4 and moved on before the point comes.
    if (!digit && ".,".includes(event.key) && event.timeStamp - previous?.at < SAME_NUMBER_MS) {
      labelling.undo();
      questions.control.continueNumber(`${previous.digit}.`);
      return true;
    }
    // Typing goes to the field even after a click elsewhere. Only Escape, which focuses the question, frees the letters.
    if (!typing && event.key.length === 1 && questions.control?.takes(event.key)) {
      if (!target.matches(".question") || !letterOf(event)) {
        questions.control.field.focus();
        return false;
      }
    }
    if (recent.key(event) || navigate(event, typing)) return true;
    const command = commandFor(event, typing);
    if (command && !event.repeat) command();
    return Boolean(command);
  }

  document.addEventListener("keydown", (event) => {
    if (composes(event) || !event.key) return;
    const dialog = document.querySelector("dialog[open]");
    const elsewhere = (document.body.dataset.view ?? "label") !== "label";
    if (dialog?.id === "help-dialog" && event.key === "?" && !event.repeat) dialog.close();
    else if (dialog || elsewhere || !handle(event)) return;
    event.preventDefault();
  });

  document.addEventListener("mousedown", (event) => {
    rated = null;
    // A clicked button must not keep the focus, or the next Enter or Space would click it again.
    if (event.target.closest("button") && !event.target.closest("dialog, #view")) event.preventDefault();
  });
}
