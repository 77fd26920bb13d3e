// localStorage that never throws: a browser may forbid it, and it may be full.

// Behind a proxy, several servers can share an origin, each under its own path.
const PREFIX = `tutelage${location.pathname.slice(0, -1)}:`;

export function load(key) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

/** Returns whether the value was stored. */
export function store(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function forget(key) {
  try {
    localStorage.removeItem(PREFIX + key);
  } catch {
    // Storage is forbidden, so nothing was stored.
  }
}

export function keysUnder(start) {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(PREFIX + start))
      .map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}

/** Calls `listener` with the new value when another tab changes a key that begins with `start`. */
export function watch(start, listener) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(PREFIX + start)) listener(JSON.parse(newValue));
  });
}
