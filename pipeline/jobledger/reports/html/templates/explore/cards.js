// The cards below the totals. Each is drawn anew for every view.
const FEW_ROWS = 20;
// A browser lays out longer tables too slowly. The CSV has every row.
const MANY_ROWS = 150;
const MAX_LEADERS = 5;
const MAX_RUNS = 10;
const plural = (dimension) => `${lowered(dimension)}s`;
const figureOf = (caption, csv, ...content) => element("figure", {}, element("figcaption", {}, caption, csv), ...content);
const lead = (...content) => element("p", { className: "lead" }, ...content);

// A row for each name that has the measure now or had it before, the largest first.
function rankedRows(view, dimension, measure, figures, earlier) {
  const amounts = (sums) => (sums ?? NO_USAGE)[measure];
  const total = [...figures.values()].reduce((sum, each) => sum + each[measure], 0);
  const names = new Set([...figures.keys(), ...[...(earlier?.keys() ?? [])].filter((name) => amounts(earlier.get(name)))]);
  const rows = [...names].map((name) => ({
    ...withEfficiencies({ ...NO_USAGE, ...figures.get(name) }),
    [dimension]: dimension === "kind" ? WASTE_KINDS[name] : nameText(dimension, name),
    key: name,
    share: ratio(amounts(figures.get(name)), total),
    before: earlier && amounts(earlier.get(name)),
  }));
  return rows.sort((one, other) => (other[measure] ?? -1) - (one[measure] ?? -1) || (one[dimension] < other[dimension] ? -1 : 1));
}

function addedUp(rows, columns) {
  const sum = (column) => rows.reduce((total, row) => total + row[column], 0) || (rows.every((row) => row[column] != null) ? 0 : null);
  return withEfficiencies(Object.fromEntries([...columns, "share", "before"].map((column) => [column, sum(column)])));
}

// The first rows, each with its link, and one row for the rest, so that the table still adds up.
function shortened(view, dimension, rows, count, addressOfMore) {
  const rest = rows.length > count + 1 ? rows.slice(count) : [];
  const canFilter = dimension !== "kind" && !(dimension in view.filters);
  const linked = (row) => ({ ...row, links: canFilter ? { [dimension]: addressInto(view, dimension, row.key) } : {} });
  const others = { ...addedUp(rest, Object.keys(NO_USAGE)), [dimension]: `${WHOLE.format(rest.length)} others`, links: { [dimension]: addressOfMore } };
  return { rows: rows.slice(0, rows.length - rest.length).map(linked), footer: rest.length ? [others] : [] };
}

function leadersFigure(view, dimension, measure, columns, part, before, keyOf = byName(dimension), count = MAX_LEADERS) {
  const earlier = columns.includes("change") && before ? measureBy(before, measure, keyOf) : null;
  const rows = rankedRows(view, dimension, measure, measureBy(part, measure, keyOf), earlier).filter((row) => row[measure] !== 0 || row.before);
  const all = [dimension, measure, ...columns.filter((column) => earlier || column === "share")];
  const shownRows = shortened(view, dimension, rows, count, addressOf({ ...view, measure, by: dimension, hasManyRows: true }));
  const csv = csvButton(`${measure}-by-${dimension}`, view, all, rows);
  return figureOf(`By ${lowered(dimension)}`, csv, rows.length ? tableOf({ columns: all, bar: measure, ...shownRows }) : lead("None."));
}

function drawUsage(view, part, before) {
  const { measure, by } = view;
  byId("leaders").replaceChildren(leadersFigure(view, by, measure, ["share", "change"], part, before, byName(by), MAX_STACKED));
  byId("usage-chart").hidden = !view.days;
  if (!view.days) return;
  const [table, hasHours] = [tableWith(measure), Boolean(tables.hours?.[measure])];
  const step = stepOf(view.days, hasHours);
  const [daily, summed] = hasHours ? [part.daily.hours, part.daily.hours] : [part.daily[table], part.summed[table]];
  const stacks = stacksOf(daily, summed, measure, byName(by), byBar(step, view.days));
  drawBars("usage", view, { title: HEADINGS[measure], step, stacks, column: measure, dimension: by });
}

function drawOtherDimensions(view, part) {
  const others = DIMENSIONS.filter((dimension) => dimension !== view.by && !(dimension in view.filters));
  byId("others").hidden = !others.length;
  byId("other-tables").replaceChildren(...others.map((dimension) => leadersFigure(view, dimension, view.measure, ["share"], part)));
}

function drawBreakdown(view, part, before) {
  const { measure, by } = view;
  const rows = rankedRows(view, by, measure, figuresBy(part, byName(by)), before && measureBy(before, measure, byName(by)));
  const efficiencies = ["gpu_efficiency", "cpu_efficiency"].filter((column) => rows.some((row) => row[column] != null));
  const minor = [...MEASURES.filter((column) => column !== measure), ...efficiencies];
  const columns = [by, measure, "share", ...(before ? ["before", "change"] : []), ...minor];
  const short = shortened(view, by, rows, view.hasManyRows ? MANY_ROWS : FEW_ROWS, !view.hasManyRows && addressOf({ ...view, hasManyRows: true }));
  const count = short.footer.length ? `${short.rows.length} of ${WHOLE.format(rows.length)}` : `All ${WHOLE.format(rows.length)}`;
  short.footer.push({ ...addedUp(rows, Object.keys(NO_USAGE)), [by]: "Total" });
  const csv = csvButton(`${measure}-by-${by}`, view, columns, rows);
  byId("save").onclick = csv.onclick;
  byId("breakdown").hidden = !rows.length;
  byId("breakdown").replaceChildren(
    element("h2", {}, rows.length === 1 ? `By ${lowered(by)}` : `${count} ${plural(by)}`, csv),
    tableOf({ columns, bar: measure, minor: [...minor, "before"], ...short }),
  );
}

function drawRuns(view, part) {
  const { measure } = view;
  const { runs, bound } = largestRuns(part, measure, MAX_RUNS);
  const isWaste = tableWith(measure) === "waste";
  const names = ["user", "group", "partition", "gpu", "cluster"].filter((each) => DIMENSIONS.includes(each) && !(each in view.filters));
  const rows = runs.map((run) => ({
    ...run,
    ...Object.fromEntries(names.map((each) => [each, nameText(each, nameOf(each, run.series))])),
    started_on: run.started_on === null ? null : isoOf(run.started_on),
    links: Object.fromEntries(names.map((each) => [each, addressInto(view, each, nameOf(each, run.series))])),
  }));
  const minor = isWaste ? [...names.slice(1, 2), "advice"] : [...names.slice(1), "started_on", "state"];
  const columns = ["job_id", "job_name", ...names.slice(0, 1), measure, ...(isWaste ? ["evidence"] : []), ...minor];
  const mayLack = bound > (runs.length === MAX_RUNS ? runs.at(-1)[measure] : 0);
  byId("runs").hidden = !rows.length && !(mayLack && part.daily.usage.rows.length);
  byId("runs").replaceChildren(
    element("h2", {}, `Largest runs, by ${lowered(measure)}`, csvButton("largest-runs", view, columns, rows)),
    lead(
      isWaste ? "Of those that ended in the period. " : "Of those that ran in the period, each with all of its hours. ",
      mayLack && element("b", {}, `The page holds only the largest runs: some of up to ${shown(measure, bound)} may be missing here.`),
    ),
    ...(rows.length ? [tableOf({ columns, rows, bar: measure, minor })] : []),
  );
}

function drawWaste(view, part, before, now, then) {
  const measure = tableWith(view.measure) === "waste" ? view.measure : WASTE;
  byId("waste").hidden = now[measure] === null || !(now[measure] || then?.[measure]);
  if (byId("waste").hidden) return;
  const measured = now.measured_gpu_hours ? `in ${shown("hours", now.measured_gpu_hours)} GPU-hours` : "here, nowhere";
  const change = changeText(measure, now[measure], then?.[measure]);
  byId("waste-total").replaceChildren(
    element("b", {}, `${shown(measure, now[measure])} ${lowered(measure)}`),
    change ? `, ${change} from ${shown(measure, then[measure])}. ` : ". ",
    "A run counts once, with its largest finding, on the day on which it ended.",
    measure === "wasted_gpu_hours" ? ` Idle GPUs show only where their use was measured: ${measured}.` : "",
  );
  const byKind = (table, row) => table.kind[row];
  const who = ["group", "user", "partition"].find((each) => DIMENSIONS.includes(each) && !(each in view.filters));
  const splits = [["kind", byKind], ...(who ? [[who, byName(who)]] : [])];
  byId("waste-tables").replaceChildren(
    ...splits.map(([dimension, keyOf]) => leadersFigure(view, dimension, measure, ["share", "before", "change"], part, before, keyOf)),
  );
  byId("waste-chart").hidden = !view.days || view.days[0] === view.days[1];
  if (byId("waste-chart").hidden) return;
  const step = stepOf(view.days, false);
  const stacks = stacksOf(part.daily.waste, part.summed.waste, measure, byKind, byBar(step, view.days));
  drawBars("waste", view, { title: HEADINGS[measure], step, stacks, column: measure, dimension: "kind" });
}

function drawOccupancy(view, part, now) {
  byId("occupancy").hidden = now.occupancy === null || !about.hasGpus;
  if (byId("occupancy").hidden) return;
  const title = occupancyTitle(view);
  const whose = isShareOfCapacity(view) ? "the jobs in view" : "jobs";
  byId("occupancy-title").textContent = title;
  byId("occupancy-lead").textContent = `The share of ${isOfPartition(view) ? "the partition's" : "all"} GPUs that ${whose} held, where their number is known. Partitions may share GPUs.`;
  const figures = ["gpu", "partition"].flatMap((dimension) => {
    const found = occupancyBy(part, byName(dimension), dimension === "partition" || isOfPartition(view));
    const rows = found.filter((row) => row.key !== null).sort((one, other) => other.occupancy - one.occupancy);
    for (const row of rows) {
      Object.assign(row, { [dimension]: row.key, links: dimension in view.filters ? {} : { [dimension]: addressInto(view, dimension, row.key) } });
    }
    const columns = [dimension, "occupancy", "gpu_hours", "capacity_gpu_hours"];
    const table = tableOf({ columns, rows, bar: "occupancy", headings: { occupancy: title } });
    return rows.length ? [figureOf(`By ${lowered(dimension)}`, csvButton(`occupancy-by-${dimension}`, view, columns, rows), table)] : [];
  });
  byId("occupancy-tables").replaceChildren(...figures);
  const step = stepOf(view.days, Boolean(tables.hours));
  const [{ held, offered }, barKey] = [capacityOf(part, part.daily.hours ?? part.daily.usage), byBar(step, view.days)];
  const capacities = sumBy(offered, ["capacity_gpu_hours"], barKey);
  const stacks = stacksOf(held, tables.hours ? held : capacityOf(part, part.summed.usage).held, "gpu_hours", byName("gpu"), barKey);
  for (const stack of stacks) {
    const shares = [...stack.values].map(([hour, hours]) => [hour, ratio(hours, capacities.get(hour)?.capacity_gpu_hours)]);
    stack.values = new Map(shares.filter(([, share]) => share !== null));
  }
  drawBars("occupancy", view, { title, step, stacks, column: "occupancy", dimension: "gpu", leastTop: isShareOfCapacity(view) ? 0 : 1 });
}

function drawWaits(view, part) {
  const counts = sumBy(part.daily.waits, Object.keys(WAITS), asOne).get("all");
  byId("waits").hidden = !counts;
  if (!counts) return;
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  const rows = Object.entries(WAITS).map(([column, wait]) => ({ wait, run_count: counts[column], share: counts[column] / total }));
  const columns = ["wait", "run_count", "share"];
  byId("waits").replaceChildren(
    element("h2", {}, "Waits of the runs that started", csvButton("waits", view, columns, rows)),
    lead("Jobs that still wait, or were abandoned, are not among these. The whole report's details count them."),
    tableOf({ columns, rows, bar: "run_count" }),
  );
}

// They stand as at the end of the whole report. Only whose are shown follows the view.
function drawBudgets(view, part) {
  const isShown = budgetsInView(view, part);
  if (!isShown.length) return;
  byId("budgets").hidden = !isShown.includes(true);
  for (const each of byId("budgets").querySelectorAll("[data-place]")) each.hidden = !isShown[each.dataset.place];
}
