// Tables, and their CSV. Names are only ever put in as text.
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

const TEXT_COLUMNS = [...ALL_DIMENSIONS, "kind", "wait", "job_id", "job_name", "state", "started_on", "evidence", "advice"];

// A row has a value for each column, and `links` for those that lead somewhere. `before` and `change` speak of the column `bar`.
function tableOf({ columns, rows, footer = [], bar, headings = {}, minor = [] }) {
  const largest = rows.reduce((most, row) => Math.max(most, row[bar]), isShare(bar) ? 1 : 0);
  const classOf = (column) => `${TEXT_COLUMNS.includes(column) ? "text" : "number"} ${minor.includes(column) ? "minor" : ""}`;
  const cell = (row, column, hasBar) => {
    const text = column === "change" ? (changeText(bar, row[bar], row.before) ?? "–") : shown(column === "before" ? bar : column, row[column]);
    const link = row.links?.[column];
    const made = element("td", { className: classOf(column) }, link ? element("a", { href: link }, text) : text);
    made.classList.toggle("prose", text.length > 24);
    if (hasBar && column === bar && row[bar] > 0) {
      made.classList.add("bar");
      made.style.setProperty("--share", `${(100 * row[bar]) / largest}%`);
    }
    return made;
  };
  const lines = (records, hasBar) => records.map((row) => element("tr", {}, ...columns.map((column) => cell(row, column, hasBar))));
  const heading = (column) => element("th", { scope: "col", className: classOf(column) }, headings[column] ?? HEADINGS[column]);
  const table = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...columns.map(heading))),
    element("tbody", {}, ...lines(rows, true)),
    element("tfoot", {}, ...lines(footer, false)),
  );
  return element("div", { className: "scroll" }, table);
}

function csvCell(value) {
  if (typeof value !== "string") return value == null ? "" : String(Number(value.toFixed(4)));
  // A spreadsheet would run text that begins like a formula.
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /[",;\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// Every row says which view it is of, so that the file still does once it has been passed on.
function saveCsv(name, view, columns, rows) {
  const filters = Object.entries(view.filters).map(([dimension, each]) => [dimension, nameText(dimension, each)]);
  const context = { ...(view.days && { from: isoOf(view.days[0]), to: isoOf(view.days[1]) }), ...Object.fromEntries(filters) };
  const all = [...new Set([...Object.keys(context), ...columns])];
  const lines = [all, ...rows.map((row) => all.map((column) => (column in row ? row : context)[column]))];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
  // Excel needs the byte-order mark to take the text as UTF-8.
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  const link = element("a", { download: `${name}.csv`, href: URL.createObjectURL(file) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function csvButton(name, view, columns, rows) {
  const saved = columns.filter((column) => column !== "change");
  const onclick = () => saveCsv(name, view, saved, rows);
  return element("button", { type: "button", className: "csv", ariaLabel: `Save ${name.replaceAll(/[-_]/g, " ")} as CSV`, onclick }, "CSV");
}
