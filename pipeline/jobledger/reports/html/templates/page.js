const chartsDrawn = Promise.all(JSON.parse(document.getElementById("charts").textContent).map((item) => Bokeh.embed.embed_item(item)));

// A click on a heading sorts its table, and another reverses it. Unknown values stay last.
for (const heading of document.querySelectorAll("th:has(button)")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const isNumber = heading.classList.contains("number");
    const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    const key = (row) => (isNumber ? row.cells[heading.cellIndex].dataset.value : row.cells[heading.cellIndex].textContent);
    const order = (a, b) => (isNumber ? a - b : a.localeCompare(b, undefined, { numeric: true }));
    const rows = [...body.rows].sort((a, b) => !key(a) - !key(b) || order(key(a), key(b)) * (isDescending ? -1 : 1));
    body.append(...rows);
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
  });
}

// Charts keep the width that they were drawn at, so the printed page keeps its own, and shrinks to the paper.
const PAPER_PX = 700;
new ResizeObserver(([{ target }]) => {
  if (matchMedia("print").matches) return;
  target.style.setProperty("--width", `${target.offsetWidth}px`);
  target.style.setProperty("--zoom", Math.min(PAPER_PX / target.offsetWidth, 1));
}).observe(document.querySelector("main"));

// Closed sections are printed too, but for those with charts, which are drawn only once they are opened.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details.detail:not([open], :has(.chart))")];
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
