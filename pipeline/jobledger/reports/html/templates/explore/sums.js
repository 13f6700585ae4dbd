// Filters and adds the sums of sql/report/sums. Nothing else is computed here but the ratio of two such sums.
async function unpacked(text) {
  const bytes = atob(text);
  const packed = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) packed[at] = bytes.charCodeAt(at);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const tables = await unpacked(document.getElementById("sums").textContent);
const nameOf = (dimension, series) => about.names[dimension][tables.series[dimension][series]];
const byName = (dimension) => (table, row) => nameOf(dimension, table.series[row]);
const asOne = () => "all";
const ratio = (part, whole) => (whole && part != null ? part / whole : null);
const hasAny = (table, column) => tables[table][column].some(Boolean);

// For each series, whether it has all of the filters' names.
function seriesWith(filters) {
  const wanted = Object.entries(filters).map(([dimension, name]) => [tables.series[dimension], about.names[dimension].indexOf(name)]);
  return tables.series.cluster.map((_, series) => wanted.every(([numbers, number]) => numbers[series] === number));
}

// The numbers of the rows that a choice of series and days has.
function rowsOf(table, { series, days, withUndated }) {
  const rows = [];
  const [first, last] = days ?? [];
  for (let row = 0; row < table.series.length; row++) {
    const day = table.day[row];
    if (series[table.series[row]] && (day === null ? withUndated : day >= first && day <= last)) rows.push(row);
  }
  return rows;
}

// By key, the sums of some columns. As with SQL's `total`, a sum is zero only if every amount is known to be.
function sumBy(table, rows, columns, keyOf) {
  const numbers = new Map();
  const numberOfRow = rows.map((row) => {
    const key = keyOf(table, row);
    return numbers.get(key) ?? numbers.set(key, numbers.size).get(key);
  });
  const sums = new Map([...numbers.keys()].map((key) => [key, {}]));
  for (const column of columns) {
    const [values, totals, hasUnknown] = [table[column], new Float64Array(numbers.size), new Uint8Array(numbers.size)];
    for (let at = 0; at < rows.length; at++) {
      const value = values[rows[at]];
      if (value === null) hasUnknown[numberOfRow[at]] = 1;
      else totals[numberOfRow[at]] += value;
    }
    for (const [key, number] of numbers) sums.get(key)[column] = totals[number] || (hasUnknown[number] ? null : 0);
  }
  return sums;
}

const COLUMNS = {
  usage: ["gpu_hours", "h200_hours", "cpu_hours", "cost"],
  waste: ["wasted_gpu_hours", "wasted_cpu_hours"],
  efficiency: ["measured_gpu_hours", "busy_gpu_hours", "measured_cpu_hours", "busy_cpu_hours"],
};
const NO_USAGE = Object.fromEntries(Object.values(COLUMNS).flat().map((column) => [column, 0]));
const tableWith = (column) => Object.keys(COLUMNS).find((table) => COLUMNS[table].includes(column));

// The rows that a view has on some days.
function partOf(filters, days, withUndated) {
  const choice = { series: seriesWith(filters), days, withUndated };
  const names = ["usage", "waste", "efficiency", "waits", "doubts", "hours"].filter((name) => tables[name]);
  return { ...choice, filters, rows: Object.fromEntries(names.map((name) => [name, rowsOf(tables[name], choice)])) };
}

function measureBy(part, column, keyOf) {
  const table = tableWith(column);
  return sumBy(tables[table], part.rows[table], [column], keyOf);
}

function figuresBy(part, keyOf) {
  const figures = new Map();
  for (const [table, columns] of Object.entries(COLUMNS)) {
    for (const [key, sums] of sumBy(tables[table], part.rows[table], columns, keyOf)) {
      figures.set(key, { ...(figures.get(key) ?? NO_USAGE), ...sums });
    }
  }
  return figures;
}

const withEfficiencies = (sums) => ({
  ...sums,
  gpu_efficiency: ratio(sums.busy_gpu_hours, sums.measured_gpu_hours),
  cpu_efficiency: ratio(sums.busy_cpu_hours, sums.measured_cpu_hours),
});

// The rows of usage whose capacity is known, and the rows of that capacity. People's filters leave the capacity whole.
function capacityOf(part, { ofPartitions = "partition" in part.filters, usage = "usage" } = {}) {
  const filters = Object.entries(part.filters).filter(([dimension]) => ["cluster", "partition", "gpu"].includes(dimension));
  const series = seriesWith(Object.fromEntries(filters)).map(
    (isChosen, each) => isChosen && (nameOf("partition", each) !== null) === ofPartitions && filters.every(([, name]) => name !== null),
  );
  const isKnown = tables[usage][ofPartitions ? "has_partition_capacity" : "has_capacity"];
  return { held: part.rows[usage].filter((row) => isKnown[row]), offered: rowsOf(tables.capacity, { series, days: part.days }) };
}

function occupancyBy(part, keyOf, options) {
  const { held, offered } = capacityOf(part, options);
  const used = sumBy(tables.usage, held, ["gpu_hours"], keyOf);
  return [...sumBy(tables.capacity, offered, ["capacity_gpu_hours"], keyOf)].map(([key, { capacity_gpu_hours }]) => {
    const { gpu_hours } = used.get(key) ?? NO_USAGE;
    return { key, occupancy: ratio(gpu_hours, capacity_gpu_hours), gpu_hours, capacity_gpu_hours };
  });
}

function totalsOf(part) {
  const users = new Set(part.rows.usage.map((row) => tables.series.user[tables.usage.series[row]]));
  users.delete(about.names.user.indexOf(null));
  return {
    ...withEfficiencies(figuresBy(part, asOne).get("all") ?? NO_USAGE),
    user_count: users.size || (part.rows.usage.length ? null : 0),
    occupancy: occupancyBy(part, asOne)[0]?.occupancy ?? null,
  };
}

// The largest that ran in the period; for waste, that ended in it. `bound` is the most that a run which the page lacks has.
function largestRuns({ series, days, withUndated }, column, count) {
  const { runs, omitted } = tables;
  const [begun, ended] = tableWith(column) === "waste" ? [runs.counted_day, runs.counted_day] : [runs.first_day, runs.last_day];
  const isInPeriod = (row) => withUndated || (begun[row] !== null && begun[row] <= days?.[1] && ended[row] >= days?.[0]);
  const rows = [...runs.series.keys()].filter((row) => series[runs.series[row]] && runs[column][row] > 0 && isInPeriod(row));
  rows.sort((one, other) => runs[column][other] - runs[column][one]);
  const bound = omitted.series.reduce((most, each, row) => (series[each] ? Math.max(most, omitted[column][row]) : most), 0);
  const record = (row) => Object.fromEntries(Object.keys(runs).map((name) => [name, runs[name][row]]));
  return { runs: rows.slice(0, count).map(record), bound };
}
