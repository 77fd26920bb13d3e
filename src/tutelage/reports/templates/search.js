for (const box of document.querySelectorAll("input[type=search]")) {
  const section = box.closest("section");
  const rows = [...section.querySelectorAll(".mistakes tbody tr")];
  const contents = rows.map((row) => row.textContent.toLowerCase());
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => contents[at].includes(word))));
    section.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  });
}
