// Fills the charts of stacked bars that overview/plots.py has laid out.
const MAX_STACKED = about.colours.length - 1;
const modelNamed = (name) => Bokeh.documents.map((each) => each.get_model_by_name(name)).find(Boolean);

window.followBar = (source) => {
  const address = source.data.address[source.selected.indices[0]];
  source.selected.indices = [];
  if (address) location.hash = address;
};

// What one bar stands for.
function stepOf([first, last], hasHours) {
  const hasMonths = about.slices.some(([start, end]) => start < end && start >= first && start <= last);
  return hasHours ? "hour" : hasMonths || last - first > 370 ? "month" : last - first > 70 ? "week" : "day";
}

// The first day and the last of the bar that has a day. 1970 began on a Thursday.
function barDays(step, day, [first, last]) {
  const monday = day - ((((day + 3) % 7) + 7) % 7);
  const days = step === "month" ? [firstOfMonth(monthOf(day)), firstOfMonth(monthOf(day) + 1) - 1] : step === "week" ? [monday, monday + 6] : [day, day];
  return [Math.max(days[0], first), Math.min(days[1], last)];
}

// Keys a row by the hour, counted from 1970, at which its bar begins.
function byBar(step, days) {
  const firstDays = new Map(about.slices.map(([day]) => [day, barDays(step, day, days)[0]]));
  return (table, row) => 24 * firstDays.get(table.day[row]) + (step === "hour" ? table.hour[row] : 0);
}

// The largest names, each with its sums by bar, and then the rest as one.
function stacksOf(daily, summed, column, nameKey, barKey) {
  const ranked = [...sumBy(summed, [column], nameKey)].filter(([, sums]) => sums[column]);
  ranked.sort(([, one], [, other]) => other[column] - one[column]);
  const own = ranked.slice(0, ranked.length > MAX_STACKED + 1 ? MAX_STACKED : undefined).map(([name]) => name);
  const stacks = [...own.map((name) => ({ name })), ...(own.length < ranked.length ? [{ isRest: true }] : [])];
  const [places, values] = [new Map(own.map((name, place) => [name, place])), daily.table[column]];
  const dated = where(daily, (table, row) => table.day[row] !== null && values[row]);
  const keyOf = (table, row) => barKey(table, row) * (MAX_STACKED + 1) + (places.get(nameKey(table, row)) ?? MAX_STACKED);
  for (const stack of stacks) stack.values = new Map();
  for (const [key, sums] of sumBy(dated, [column], keyOf)) {
    const hour = Math.floor(key / (MAX_STACKED + 1));
    stacks[key - hour * (MAX_STACKED + 1)].values.set(hour, sums[column]);
  }
  return stacks;
}

// `dimension` names what is stacked. The axis spans the view's whole period, whichever days have bars.
function drawBars(id, view, { title, step, stacks, column, dimension, leastTop = 0 }) {
  const data = { left: [], right: [], bottom: [], top: [], colour: [], period: [], text: [], address: [] };
  const [tops, records, legend] = [new Map(), [], []];
  stacks.forEach((stack, place) => {
    const isName = !stack.isRest && dimension !== "kind";
    const label = stack.isRest ? "Others" : isName ? nameText(dimension, stack.name) : WASTE_KINDS[stack.name];
    const [colour, address] = [about.colours[place], isName && !(dimension in view.filters) ? addressInto(view, dimension, stack.name) : ""];
    const swatch = element("i", {});
    swatch.style.background = colour;
    legend.push(element("li", {}, swatch, address ? element("a", { href: address }, label) : label));
    for (const [hour, value] of stack.values) {
      const days = barDays(step, Math.floor(hour / 24), view.days);
      const [left, right] = [hour * HOUR_MS, step === "hour" ? (hour + 1) * HOUR_MS : (days[1] + 1) * DAY_MS];
      const [gap, bottom] = [(right - left) / 12, tops.get(hour) ?? 0];
      const clock = step === "hour" ? ` ${new Date(left).toISOString().slice(11, 16)}` : "";
      const bar = { left: left + gap, right: right - gap, bottom, top: bottom + value, colour, address };
      Object.assign(bar, { period: periodText(days) + clock, text: `${label}: ${shown(column, value)}` });
      for (const key in data) data[key].push(bar[key]);
      tops.set(hour, bar.top);
      records.push({ [step]: isoOf(days[0]) + clock, [dimension]: label, [column]: value });
    }
  });
  modelNamed(`${id}-x`).setv({ start: view.days[0] * DAY_MS, end: (view.days[1] + 1) * DAY_MS });
  modelNamed(`${id}-y`).end = Math.max(leastTop, ...[...tops.values()].map((top) => 1.04 * top)) || 1;
  modelNamed(`${id}-bars`).data = data;
  records.sort((one, other) => one[step].localeCompare(other[step]));
  const caption = `${title} per ${step}`;
  const figure = byId(`${id}-chart`);
  figure.querySelector("figcaption").replaceChildren(caption, csvButton(`${column}-per-${step}`, view, [step, dimension, column], records));
  figure.querySelector(".legend").replaceChildren(...legend);
  figure.querySelector(".chart").ariaLabel = `${caption}, by ${lowered(dimension)}. The tables and the CSV have the figures.`;
}
