// The one guard against a double press: whatever is pressed twice by accident acts once.

const DOUBLE_PRESS_MS = 350;
/** A click on a dialog itself is one on its backdrop, which closes it. */
const PRESSABLE = "button, button *, summary, summary *, dialog";

let last = { key: null, at: 0 };

/** Stops a press that follows the same one at once. By then it would land on the next text, or on another button. */
function stopIfDouble(event, key) {
  if (event.repeat || (key === last.key && event.timeStamp - last.at < DOUBLE_PRESS_MS)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else last = { key, at: event.timeStamp };
}

export function ignoreDoublePresses() {
  const onClick = (event) => {
    // A detail of 0 is a click made by a key, which has been judged already.
    if (event.detail === 1) last = { key: "click", at: event.timeStamp };
    else if (event.detail > 1 && event.target.matches(PRESSABLE)) stopIfDouble(event, "click");
  };
  const onKey = (event) => {
    const { key, target } = event;
    const presses = key === "Enter" ? !target.matches("textarea") : key === " " && target.matches("button");
    if (presses) stopIfDouble(event, key);
    else last = { key, at: event.timeStamp };
  };
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey, true);
}

/** Wraps an action that waits for the server, so that pressing again meanwhile does nothing. */
export function oneAtATime(action) {
  let running = false;
  return async (...values) => {
    if (running) return;
    running = true;
    try {
      await action(...values);
    } finally {
      running = false;
    }
  };
}
