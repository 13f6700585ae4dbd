for (const item of JSON.parse(document.getElementById("charts").textContent)) {
  Bokeh.embed.embed_item(item);
}

// A click on a heading sorts its table, and another reverses it. Unknown values stay last.
for (const heading of document.querySelectorAll("th")) {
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
