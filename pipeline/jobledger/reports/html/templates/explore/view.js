// A view is a period, a measure, a dimension and filters. The address keeps all of it.
const ALL_DIMENSIONS = ["department", "group", "user", "partition", "gpu", "cluster"];
const usedSeries = [...new Set(tables.usage.series)];
const hasSeveral = (dimension) => new Set(usedSeries.map((series) => tables.series[dimension][series])).size > 1;
const isOffered = { department: about.hasDepartments && hasSeveral("department"), group: hasSeveral("group"), gpu: about.hasGpus, cluster: hasSeveral("cluster") };
const DIMENSIONS = ALL_DIMENSIONS.filter((dimension) => isOffered[dimension] ?? true);
const isOnlyCpuWasted = hasAny("waste", "wasted_cpu_hours") && !hasAny("waste", "wasted_gpu_hours");
const WASTE = about.hasGpus && !isOnlyCpuWasted ? "wasted_gpu_hours" : "wasted_cpu_hours";
const MEASURES = [
  ...(about.hasGpus ? ["gpu_hours", "h200_hours"] : []),
  "cpu_hours",
  ...(tables.usage.cost.some((cost) => cost !== null) ? ["cost"] : []),
  ...COLUMNS.waste.filter((column) => column === WASTE || hasAny("waste", column)),
];
const OPENING = {
  days: about.period,
  measure: MEASURES[0],
  by: ["group", "user"].find(hasSeveral) ?? "partition",
  filters: {},
  hasManyRows: false,
};
// The days that can be chosen.
const HELD = about.period && [Math.min(about.period[0], about.slices[0]?.[0] ?? Infinity), about.period[1]];

const isSame = (days, other) => String(days) === String(other);
const sliceWith = (day) => about.slices.find(([first, last]) => first <= day && day <= last) ?? [day, day];
const widened = ([first, last]) => [sliceWith(first)[0], sliceWith(last)[1]];
const clipped = (days) => days.map((day) => Math.min(Math.max(day, HELD[0]), HELD[1]));

function viewOf(address) {
  const asked = new URLSearchParams(address.replace(/^#/, ""));
  const chosen = (key, choices) => (choices.includes(asked.get(key)) ? asked.get(key) : OPENING[key]);
  const day = (key, otherwise) => (Number.isNaN(dayOf(asked.get(key))) ? otherwise : dayOf(asked.get(key)));
  const askedDays = HELD && [day("from", about.period[0]), day("to", about.period[1])].sort((one, other) => one - other);
  return {
    askedDays,
    days: askedDays && widened(clipped(askedDays)),
    measure: chosen("measure", MEASURES),
    by: chosen("by", DIMENSIONS),
    filters: Object.fromEntries(ALL_DIMENSIONS.filter((each) => asked.has(each)).map((each) => [each, asked.get(each) || null])),
    hasManyRows: asked.get("rows") === "many",
  };
}

function addressOf({ days, measure, by, filters, hasManyRows }) {
  const pairs = Object.entries(filters).map(([dimension, name]) => [dimension, name ?? ""]);
  if (!isSame(days, OPENING.days)) pairs.push(["from", isoOf(days[0])], ["to", isoOf(days[1])]);
  if (measure !== OPENING.measure) pairs.push(["measure", measure]);
  if (by !== OPENING.by) pairs.push(["by", by]);
  if (hasManyRows) pairs.push(["rows", "many"]);
  return `#${new URLSearchParams(pairs)}`;
}

// A click on a name keeps only that, and splits it by the next dimension down.
function addressInto(view, dimension, name) {
  const filters = { ...view.filters, [dimension]: name };
  const open = DIMENSIONS.filter((each) => !(each in filters));
  const isBelow = (each) => DIMENSIONS.indexOf(each) > DIMENSIONS.indexOf(dimension);
  const isPerson = (each) => DIMENSIONS.indexOf(each) <= DIMENSIONS.indexOf("user");
  const staysUseful = open.includes(view.by) && (isBelow(view.by) || !isPerson(dimension));
  return addressOf({ ...view, filters, by: staysUseful ? view.by : (open.find(isBelow) ?? open[0] ?? view.by), hasManyRows: false });
}

function addressOutOf(view, dimension) {
  const { [dimension]: _, ...filters } = view.filters;
  return addressOf({ ...view, filters, by: dimension });
}

// As many whole months, or else as many days. Null if the page does not hold those days apart.
function daysBefore([first, last]) {
  const isMonths = isFirstOfMonth(first) && isFirstOfMonth(last + 1);
  const before = [isMonths ? firstOfMonth(2 * monthOf(first) - monthOf(last) - 1) : 2 * first - last - 1, first - 1];
  const isHeld = before[0] >= HELD[0] || HELD[0] <= about.dataBegins;
  return isHeld && isSame(widened(before), before) ? before : null;
}

// For each cluster that the filters' names have used, on how many of these days it has data.
function coverageOf(filters, [first, last]) {
  const [isInside, isChosen] = [about.slices.map(([start]) => start >= first && start <= last), seriesWith(filters)];
  const used = new Set(Object.keys(filters).length ? usedSeries.filter((each) => isChosen[each]).map((each) => nameOf("cluster", each)) : []);
  const inView = about.coveredDays.filter(([cluster]) => (used.size ? used.has(cluster) : (filters.cluster ?? cluster) === cluster));
  return new Map(inView.map(([cluster, counts]) => [cluster, counts.reduce((sum, count, at) => sum + count * isInside[at], 0)]));
}

function periodChoices() {
  if (!HELD) return [];
  const choices = [[`Whole report: ${periodText(about.period)}`, about.period]];
  const add = (label, days) => {
    if (isSame(widened(days), days) && !choices.some(([, other]) => isSame(other, days))) choices.push([label, days]);
  };
  const [firstDay, lastDay] = about.slices.length ? [about.slices[0][0], about.slices.at(-1)[1]] : [];
  for (const months of [1, 3, 12]) {
    for (let month = monthOf(lastDay) - (monthOf(lastDay) % months); month + months > monthOf(firstDay); month -= months) {
      const whole = [firstOfMonth(month), firstOfMonth(month + months) - 1];
      const year = Math.floor(month / 12);
      const label = { 1: periodText(whole), 3: `Q${(month % 12) / 3 + 1} ${year}`, 12: String(year) }[months];
      if (months === 1 || isSame(clipped(whole), whole)) add(isSame(clipped(whole), whole) ? label : periodText(clipped(whole)), clipped(whole));
    }
  }
  for (const count of [7, 30]) {
    if (HELD[1] - count >= HELD[0]) add(`Last ${count} days of the report`, [HELD[1] - count + 1, HELD[1]]);
  }
  return choices;
}
