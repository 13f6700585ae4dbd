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

// A choice of rows is a table, and the numbers of those rows.
function chosenFrom(table, { series, days, withUndated }) {
  const [rows, [first, last], ofSeries, ofDay] = [[], days ?? [], table.series, table.day];
  for (let row = 0; row < ofSeries.length; row++) {
    if (series[ofSeries[row]] && (ofDay[row] === null ? withUndated : ofDay[row] >= first && ofDay[row] <= last)) rows.push(row);
  }
  return { table, rows };
}

const where = ({ table, rows }, isKept) => ({ table, rows: rows.filter((row) => isKept(table, row)) });

// Adds each row to its place. As with SQL's `total`, a sum is zero only if every amount is known to be.
function addedInto(placeCount, places, rows, values) {
  const [sums, hasUnknown] = [new Float64Array(placeCount), new Uint8Array(placeCount)];
  for (let at = 0; at < rows.length; at++) {
    const value = values[rows[at]];
    if (value === null) hasUnknown[places[at]] = 1;
    else sums[places[at]] += value;
  }
  return Array.from(sums, (sum, place) => sum || (hasUnknown[place] ? null : 0));
}

// By key, the sums of some columns.
function sumBy({ table, rows }, columns, keyOf) {
  const [placeOfKey, places] = [new Map(), new Int32Array(rows.length)];
  for (let at = 0; at < rows.length; at++) {
    const key = keyOf(table, rows[at]);
    places[at] = placeOfKey.get(key) ?? placeOfKey.set(key, placeOfKey.size).get(key);
  }
  const sums = new Map([...placeOfKey.keys()].map((key) => [key, {}]));
  for (const column of columns) {
    const added = addedInto(placeOfKey.size, places, rows, table[column]);
    for (const [key, place] of placeOfKey) sums.get(key)[column] = added[place];
  }
  return sums;
}

// The same sums without their days: far fewer rows, for all but the charts. It adds neighbours, as rows are in the order of series.
function overAllDays({ table, rows }, columns, labels) {
  const [firstRows, places, keys] = [[], new Int32Array(rows.length), ["series", ...labels].map((key) => table[key])];
  for (let at = 0; at < rows.length; at++) {
    let isNew = at === 0;
    for (const values of keys) isNew ||= values[rows[at]] !== values[rows[at - 1]];
    if (isNew) firstRows.push(rows[at]);
    places[at] = firstRows.length - 1;
  }
  const entries = [
    ...["series", ...labels].map((key) => [key, firstRows.map((row) => table[key][row])]),
    ...columns.map((column) => [column, addedInto(firstRows.length, places, rows, table[column])]),
  ];
  return { table: Object.fromEntries(entries), rows: [...firstRows.keys()] };
}

const COLUMNS = {
  usage: ["gpu_hours", "h200_hours", "cpu_hours", "cost"],
  waste: ["wasted_gpu_hours", "wasted_cpu_hours"],
  efficiency: ["measured_gpu_hours", "busy_gpu_hours", "measured_cpu_hours", "busy_cpu_hours"],
};
const LABELS = { usage: ["has_capacity", "has_partition_capacity"], waste: ["kind"], efficiency: [] };
const NO_USAGE = Object.fromEntries(Object.values(COLUMNS).flat().map((column) => [column, 0]));
const tableWith = (column) => Object.keys(COLUMNS).find((table) => COLUMNS[table].includes(column));

// What a view has on some days.
function partOf(filters, days, withUndated) {
  const part = { filters, series: seriesWith(filters), days, withUndated, daily: {}, summed: {} };
  for (const name of [...Object.keys(COLUMNS), "waits", "doubts", "hours"]) part.daily[name] = tables[name] && chosenFrom(tables[name], part);
  for (const name in COLUMNS) part.summed[name] = overAllDays(part.daily[name], COLUMNS[name], LABELS[name]);
  return part;
}

const measureBy = (part, column, keyOf) => sumBy(part.summed[tableWith(column)], [column], keyOf);

function figuresBy(part, keyOf) {
  const figures = new Map();
  for (const name in COLUMNS) {
    for (const [key, sums] of sumBy(part.summed[name], COLUMNS[name], keyOf)) figures.set(key, { ...(figures.get(key) ?? NO_USAGE), ...sums });
  }
  return figures;
}

const withEfficiencies = (sums) => ({
  ...sums,
  gpu_efficiency: ratio(sums.busy_gpu_hours, sums.measured_gpu_hours),
  cpu_efficiency: ratio(sums.busy_cpu_hours, sums.measured_cpu_hours),
});

const isOfPartition = ({ filters }) => about.isOfPartition || "partition" in filters;

// Of some usage, the rows whose capacity is known; and the rows of that capacity, which people's filters leave whole.
function capacityOf(part, usage, ofPartitions = isOfPartition(part)) {
  const filters = Object.entries(part.filters).filter(([dimension]) => ["cluster", "partition", "gpu"].includes(dimension));
  const areNamed = filters.every(([, name]) => name !== null);
  const series = seriesWith(Object.fromEntries(filters)).map(
    (isChosen, each) => isChosen && areNamed && (nameOf("partition", each) !== null) === ofPartitions,
  );
  const isKnown = usage.table[ofPartitions ? "has_partition_capacity" : "has_capacity"];
  return { held: where(usage, (_, row) => isKnown[row]), offered: chosenFrom(tables.capacity, { series, days: part.days }) };
}

function occupancyBy(part, keyOf, ofPartitions) {
  const { held, offered } = capacityOf(part, part.summed.usage, ofPartitions);
  const used = sumBy(held, ["gpu_hours"], keyOf);
  return [...sumBy(offered, ["capacity_gpu_hours"], keyOf)].map(([key, { capacity_gpu_hours }]) => {
    const { gpu_hours } = used.get(key) ?? NO_USAGE;
    return { key, occupancy: ratio(gpu_hours, capacity_gpu_hours), gpu_hours, capacity_gpu_hours };
  });
}

function totalsOf(part) {
  const users = sumBy(part.summed.usage, [], byName("user"));
  return {
    ...withEfficiencies(figuresBy(part, asOne).get("all") ?? NO_USAGE),
    user_count: users.size - users.has(null) || (users.size ? null : 0),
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
