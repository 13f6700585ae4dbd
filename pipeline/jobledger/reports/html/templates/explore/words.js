// How the page words days, names and figures. A day is a number, counted from 1970.
const about = JSON.parse(document.getElementById("about").textContent);
const DAY_MS = 86_400_000;
const HOUR_MS = 3_600_000;

const HEADINGS = {
  department: "Department", group: "Group", user: "User", partition: "Partition", gpu: "GPU model", cluster: "Cluster",
  gpu_hours: "GPU-hours", h200_hours: "H200-equivalents", cpu_hours: "CPU-hours", cost: about.currency ? `Cost, ${about.currency}` : "Cost",
  wasted_gpu_hours: "Wasted GPU-hours", wasted_cpu_hours: "Wasted CPU-hours",
  gpu_efficiency: "GPU efficiency", cpu_efficiency: "CPU efficiency", user_count: "Active users",
  share: "Share", before: "Before", change: "Change", occupancy: "Occupancy", capacity_gpu_hours: "Capacity",
  kind: "Kind", wait: "Wait", run_count: "Runs", job_id: "Job", job_name: "Name", state: "State", started_on: "Started",
  evidence: "What was wasted", advice: "Advice",
};
const WASTE_KINDS = {
  idle_gpus: "GPUs mostly idle", unused_gpus: "Some GPUs unused", failed: "Failed", timeout: "Ran out of time",
  cpu_job_on_gpu_node: "CPU job on a GPU node", unknown: "Runs of unknown outcome",
};
const WAITS = {
  under_1_minute: "Under 1 min", under_1_hour: "1 min to 1 h", under_6_hours: "1 to 6 h", under_1_day: "6 to 24 h", longer: "A day or more",
};

const dateOf = (day) => new Date(day * DAY_MS);
const isoOf = (day) => dateOf(day).toISOString().slice(0, 10);
const dayOf = (iso) => (/^\d{4}-\d\d-\d\d$/.test(iso) ? Date.parse(iso) / DAY_MS : NaN);
const monthOf = (day) => 12 * dateOf(day).getUTCFullYear() + dateOf(day).getUTCMonth();
const firstOfMonth = (month) => new Date(0).setUTCMonth(month - 12 * 1970) / DAY_MS;
const isFirstOfMonth = (day) => dateOf(day).getUTCDate() === 1;
const MONTHS = "January February March April May June July August September October November December".split(" ");

function periodText([first, last]) {
  const month = (day, letters) => `${MONTHS[monthOf(day) % 12].slice(0, letters)} ${dateOf(day).getUTCFullYear()}`;
  const date = (day, letters) => `${dateOf(day).getUTCDate()} ${month(day, letters)}`;
  if (first === last) return date(first);
  if (isFirstOfMonth(first) && isFirstOfMonth(last + 1) && monthOf(first) === monthOf(last)) return month(first);
  return `${date(first, 3)} to ${date(last, 3)}`;
}

const lowered = (column) => HEADINGS[column].replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
const nameText = (dimension, name) => name ?? (dimension === "gpu" ? "no GPU" : `no ${dimension}`);
const isShare = (column) => /^(share|occupancy)$|_efficiency$/.test(column);
const [WHOLE, TENTHS, CENTS] = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);

function shown(column, value) {
  if (value == null) return "–";
  if (typeof value === "string") return value;
  if (isShare(column)) return `${TENTHS.format(100 * value)}%`;
  if (column === "cost") return CENTS.format(value.toFixed(6));
  if (column.endsWith("_count") || value >= 100 || value === 0) return WHOLE.format(value);
  return value >= 0.1 ? TENTHS.format(value) : String(Number(value.toPrecision(2)));
}

// Shares change by points, and all else by per cent.
function changeText(column, value, before) {
  if (value === 0 && before === 0) return "unchanged";
  if (value == null || before == null || !(before || isShare(column))) return null;
  const amount = 100 * (isShare(column) ? value - before : value / before - 1);
  if (Math.abs(amount) < 0.05) return "unchanged";
  return `${amount > 0 ? "▲" : "▼"} ${TENTHS.format(Math.abs(amount))}${isShare(column) ? " points" : "%"}`;
}
