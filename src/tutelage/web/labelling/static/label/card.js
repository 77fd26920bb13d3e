// The text on screen, with why it was asked and the rest of its row.

import { columnCells } from "../controls.js";
import { byId, direction, fill, prefersStillness, setText, userText } from "../dom.js";
import { describeReason, number, withoutBlankEnds } from "../words.js";

let shown = null;

function size(text) {
  const lines = text.slice(0, 2000).split("\n").length;
  if (text.length <= 170 && lines <= 3) return "short";
  return text.length <= 520 && lines <= 7 ? "medium" : "long";
}

function why(draft) {
  if (draft.undone) return ["Undone: ", userText(draft.undone, "s")];
  return draft.revisited ? "Changing an earlier answer" : describeReason(draft.text.reason);
}

export function showCard(draft) {
  const key = draft && [draft, draft.undone];
  if (key?.[0] === shown?.[0] && key?.[1] === shown?.[1]) return;
  const sameText = draft && draft.text.id === shown?.[0].text.id;
  shown = key;
  // Before anything changes, or scrolling would have to lay the page out.
  if (!sameText) byId("reader").scrollTop = 0;
  const card = byId("card");
  const body = byId("text");
  card.dataset.textId = draft?.text.id ?? "";
  card.classList.toggle("revisited", Boolean(draft?.undone || draft?.revisited));
  fill(byId("why"), draft && why(draft));
  if (sameText) return;

  const { columns, copies } = draft?.text ?? {};
  const text = withoutBlankEnds(draft?.text.text ?? "");
  body.textContent = text;
  body.dir = direction(text);
  body.dataset.size = size(text);
  const facts = [copies > 1 && `${number(copies)} copies`, text.length > 2000 && `${number(text.length)} characters`];
  setText(byId("facts"), facts.filter(Boolean).join(" · "));
  fill(byId("columns"), columnCells(columns));
  // Two texts can look alike, so the change itself has to be visible.
  if (!prefersStillness()) {
    body.animate({ opacity: [0.45, 1], translate: ["0 4px", "0 0"] }, { duration: 110, easing: "ease-out" });
  }
}

/** Scrolls the text by a number of screenfuls. Returns whether it is long enough to scroll. */
export function scrollText(pages) {
  const reader = byId("reader");
  reader.scrollTop += Math.max(-reader.scrollHeight, Math.min(reader.scrollHeight, pages * reader.clientHeight * 0.85));
  return reader.scrollHeight > reader.clientHeight;
}
