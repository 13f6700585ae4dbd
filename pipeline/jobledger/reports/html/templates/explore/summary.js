// The first screen: what is in view, and its totals against the period before.
const isShareOfCapacity = (view) => about.isPrivate || ["department", "group", "user"].some((dimension) => dimension in view.filters);
const occupancyTitle = (view) => (isShareOfCapacity(view) ? "Share of capacity" : "Occupancy");
const DOUBTS = { cost: "leaves out usage without a price", h200_hours: "leaves out hours that cannot be converted" };
const doubtText = (column) => DOUBTS[column] ?? "leaves out runs of unknown size";
const doubtsOf = (part) => new Set(part?.daily.doubts.rows.map((row) => tables.doubts.measure[row]));

function drawHeading(view) {
  const chips = Object.entries(view.filters).map(([dimension, name]) => {
    const text = `${HEADINGS[dimension]}: ${nameText(dimension, name)}`;
    return element("a", { className: "chip", href: addressOutOf(view, dimension), ariaLabel: `${text}. Remove this filter` }, text);
  });
  const period = element("b", { id: "period-shown" }, view.days ? periodText(view.days) : "No dated usage");
  const reset = addressOf(view) !== "#" && element("a", { href: "#", className: "reset" }, "Start over");
  byId("in-view").replaceChildren(period, ...chips, ...(reset ? [reset] : []));
}

// A cluster that has no data in either period is no gap.
function gapSentences(view, before) {
  const periods = [[view.days, "of this period"], ...(before ? [[before.days, "before"]] : [])];
  const coverages = periods.map(([days]) => coverageOf(view.filters, days));
  return periods.flatMap(([[first, last], which], at) =>
    [...coverages[at]]
      .filter(([cluster, count]) => count <= last - first && coverages.some((coverage) => coverage.get(cluster)))
      .map(([cluster, count]) => `${cluster} has data for ${count ? WHOLE.format(count) : "none"} of the ${WHOLE.format(last - first + 1)} days ${which}.`),
  );
}

function comparisonText(view, before) {
  if (!view.days) return "";
  const sentences = isSame(view.askedDays, view.days) ? [] : [`This page does not hold ${periodText(view.askedDays)} apart, so it shows ${periodText(view.days)}.`];
  if (before) sentences.push(`Changes are against ${periodText(before.days)}.`);
  else if (daysBefore(view.days)) sentences.push("There is no data for the period before.");
  else sentences.push("This page does not hold the period before.");
  if (before && doubtsOf(before).has(view.measure)) sentences.push(`The figure before ${doubtText(view.measure)}.`);
  return [...sentences, ...gapSentences(view, before)].join(" ");
}

function tileOf(title, figure, ...lines) {
  return element("div", {}, element("dt", {}, title), figure, ...lines.filter(Boolean).map((line) => element("dd", {}, ...[line].flat())));
}

function budgetsInView(view, part) {
  const groups = new Set(usedSeries.filter((series) => part.series[series]).map((series) => nameOf("group", series)));
  return about.budgets.map((budget) => !Object.keys(view.filters).length || budget.groups.some((group) => groups.has(group)));
}

function budgetTile(budgets) {
  const atRisk = budgets.filter((budget) => budget.isAtRisk);
  const named = atRisk.slice(0, 2).map((budget) => `${budget.name}: ${budget.outlook}`);
  const figure = element("dd", { className: `figure ${atRisk.length ? "alarm" : ""}`, id: "budgets-at-risk" }, `${atRisk.length} of ${budgets.length}`);
  const unknownCount = budgets.filter((budget) => budget.hasNoForecast).length;
  const more = atRisk.length > 2 && `and ${atRisk.length - 2} more, under Budgets`;
  return tileOf("Budgets at risk", figure, ...named, more, unknownCount && `${unknownCount} without a forecast`);
}

function drawTiles(view, part, earlierPart, now, then) {
  const [doubted, doubtedBefore] = [doubtsOf(part), doubtsOf(earlierPart)];
  const kind = about.hasGpus && hasAny("efficiency", "measured_gpu_hours") ? "gpu" : "cpu";
  const isInView = budgetsInView(view, part);
  const budgets = about.budgets.filter((_, at) => isInView[at]);
  const columns = [
    ...MEASURES.filter((column) => tableWith(column) === "usage"),
    about.hasGpus && tables.capacity.series.length && "occupancy",
    WASTE,
    hasAny("efficiency", `measured_${kind}_hours`) && `${kind}_efficiency`,
    "user_count",
  ];
  const tiles = columns.filter(Boolean).slice(0, budgets.length ? 7 : 8).map((column) => {
    const [value, before] = [now[column], then?.[column]];
    const title = column === "occupancy" ? occupancyTitle(view) : HEADINGS[column];
    const figure = element("dd", { className: "figure" }, shown(column, value));
    Object.assign(figure.dataset, { figure: column, value: value ?? "" });
    const tile = tileOf(
      MEASURES.includes(column) ? element("a", { href: addressOf({ ...view, measure: column }) }, title) : title,
      figure,
      value === null ? "not known" : before != null && [element("b", {}, changeText(column, value, before)), ` from ${shown(column, before)}`],
      value !== null && column.endsWith("_efficiency") && `of ${shown("hours", now[`measured_${kind}_hours`])} measured hours`,
      value !== null && doubted.has(column) && doubtText(column),
      value !== null && before != null && doubtedBefore.has(column) && `the figure before ${doubted.has(column) ? "does too" : doubtText(column)}`,
    );
    tile.classList.toggle("chosen", column === view.measure);
    return tile;
  });
  byId("tiles").replaceChildren(...tiles, ...(budgets.length ? [budgetTile(budgets)] : []));
}
