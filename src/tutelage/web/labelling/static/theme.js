// Light or dark. A classic script, so that it runs before the first paint.

(() => {
  const KEY = "tutelage:theme";
  const root = document.documentElement;
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const system = () => (systemDark.matches ? "dark" : "light");
  let chosen = null;

  function apply() {
    root.dataset.theme = chosen ?? system();
    document.getElementById("theme")?.setAttribute("aria-pressed", root.dataset.theme === "dark");
  }

  function toggle() {
    const wanted = root.dataset.theme === "dark" ? "light" : "dark";
    // Choosing what the system shows goes back to following it.
    chosen = wanted === system() ? null : wanted;
    apply();
    try {
      if (chosen) localStorage.setItem(KEY, chosen);
      else localStorage.removeItem(KEY);
    } catch {
      // The choice lasts until the page is closed.
    }
  }

  try {
    chosen = localStorage.getItem(KEY);
  } catch {
    // Follow the system.
  }
  apply();
  systemDark.addEventListener("change", apply);
  addEventListener("DOMContentLoaded", () => {
    apply();
    document.getElementById("theme").addEventListener("click", toggle);
  });
})();
