// Draws the view that the address names, whenever that changes.
function emptyText(view, hasData) {
  const strange = Object.entries(view.filters).find(([dimension, name]) => !about.names[dimension].includes(name));
  if (strange) return `This report has no ${lowered(strange[0])} named ${nameText(...strange)}.`;
  return hasData ? "" : view.days ? `There is no data for ${periodText(view.days)}.` : "There is no data.";
}

function drawControls(view) {
  byId("measure").value = view.measure;
  byId("by").value = view.by;
  if (!view.days) return;
  byId("period").value = view.days.join();
  if (!byId("period").value) byId("period").value = "";
  ["from", "to"].forEach((id, at) => {
    // A date that is being typed is left alone.
    if (document.activeElement !== byId(id)) byId(id).value = isoOf(view.days[at]);
  });
}

function draw() {
  const view = viewOf(location.hash);
  const focused = document.activeElement.closest("section");
  const isWhole = isSame(view.days, OPENING.days);
  const part = partOf(view.filters, view.days, isWhole && about.isAllTime);
  const isCovered = (days) => days && [...coverageOf(view.filters, days).values()].some(Boolean);
  const earlierDays = view.days && daysBefore(view.days);
  const before = isCovered(earlierDays) ? partOf(view.filters, earlierDays, false) : null;
  const empty = emptyText(view, isCovered(view.days) || part.summed.usage.table.cpu_hours.some((hours) => hours !== 0));
  const isNarrowed = !isWhole || Object.keys(view.filters).length > 0;
  drawControls(view);
  drawHeading(view);
  byId("empty").textContent = empty;
  byId("empty").hidden = !empty;
  byId("figures").hidden = byId("save").disabled = Boolean(empty);
  byId("details").hidden = isNarrowed;
  byId("details-hidden").hidden = !isNarrowed || !byId("details").querySelector("details");
  if (!empty) {
    const [now, then] = [totalsOf(part), before && totalsOf(before)];
    byId("comparison").textContent = comparisonText(view, before);
    drawTiles(view, part, before, now, then);
    drawUsage(view, part, before);
    drawOtherDimensions(view, part);
    drawBreakdown(view, part, before);
    drawRuns(view, part);
    drawWaste(view, part, before, now, then);
    drawOccupancy(view, part, now);
    drawWaits(view, part);
    drawBudgets(view, part);
  }
  // The link that was followed is gone, and the keyboard would start again from the top.
  if (focused && !focused.contains(document.activeElement)) (focused.checkVisibility() ? focused : byId("in-view")).focus({ preventScroll: true });
  document.body.dataset.view = addressOf(view);
}

const change = (changes) => (location.hash = addressOf({ ...viewOf(location.hash), ...changes }));

function offer(id, choices, changesOf) {
  byId(id).append(...choices.map(([label, value]) => new Option(label, value)));
  byId(id).addEventListener("change", ({ target }) => change(changesOf(target.value)));
}

// A date that is half typed may lie beyond the other one, which it takes along only once the field is left.
function offerDate(id, at) {
  const field = Object.assign(byId(id), { min: isoOf(HELD[0]), max: isoOf(HELD[1]) });
  const apply = (isLeft) => {
    if (!field.value || !field.validity.valid) return isLeft && drawControls(viewOf(location.hash));
    const [days, day] = [viewOf(location.hash).days, dayOf(field.value)];
    const chosen = days.with(at, day);
    if (day !== days[at] && (isLeft || chosen[0] <= chosen[1])) change({ days: chosen[0] <= chosen[1] ? chosen : [day, day] });
  };
  field.addEventListener("change", () => apply(false));
  field.addEventListener("blur", () => apply(true));
  field.addEventListener("keydown", ({ key }) => key === "Enter" && apply(true));
}

const headed = (columns) => columns.map((column) => [HEADINGS[column], column]);
offer("measure", headed(MEASURES), (measure) => ({ measure }));
offer("by", headed(DIMENSIONS), (by) => ({ by, hasManyRows: false }));
offer("period", periodChoices(), (days) => ({ days: days.split(",").map(Number) }));
for (const id of ["period", "from", "to"]) byId(id).parentElement.hidden = !HELD;
if (HELD) ["from", "to"].forEach(offerDate);
const usedNames = (dimension) => [...new Set(usedSeries.map((series) => nameOf(dimension, series)))].filter(Boolean).sort();
const findable = new Map(
  DIMENSIONS.flatMap((each) => usedNames(each).map((name) => [`${name} (${lowered(each)})`, [each, name]])),
);
byId("names").append(...[...findable.keys()].map((label) => new Option(label, label)));
byId("find").addEventListener("change", ({ target }) => {
  const found = findable.get(target.value) ?? [...findable.values()].find(([, name]) => name.toLowerCase() === target.value.trim().toLowerCase());
  target.setCustomValidity(found || !target.value ? "" : "This report has no such name.");
  if (!target.reportValidity() || !found) return;
  location.hash = addressInto({ ...viewOf(location.hash), filters: {} }, ...found);
  target.value = "";
});
byId("explorer").hidden = false;
await chartsDrawn;
addEventListener("hashchange", draw);
draw();
