// The access token: taken from the link, kept out of the address bar, shared by all tabs.

import { load, store, watch } from "./storage.js";

let unstored = null;

export function token() {
  return unstored ?? load("token");
}

function takeFromLink() {
  const match = /[#&]token=([^&]*)/.exec(location.hash);
  if (!match) return;
  history.replaceState(null, "", location.pathname + location.search);
  let value = match[1];
  try {
    value = decodeURIComponent(value);
  } catch {
    // Not URL-encoded after all: try it as it is.
  }
  if (value) unstored = store("token", value) ? null : value;
}

/** Reads the link now, and calls `changed` whenever this tab or another opens a new one. */
export function followToken(changed) {
  takeFromLink();
  addEventListener("hashchange", () => {
    takeFromLink();
    changed();
  });
  watch("token", changed);
}
