// Numbers and times, as people read them. Times are in the browser's zone.

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 4 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export function number(value) {
  if (value == null) return "";
  if (typeof value !== "number") return typeof value === "object" ? JSON.stringify(value) : String(value);
  return (Math.abs(value) < 0.001 ? SMALL : NUMBER).format(value);
}

export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Never 0% for some, nor 100% for not all. */
export function percent(part, whole) {
  if (part === 0 || part === whole) return part ? "100%" : "0%";
  const share = (100 * part) / whole;
  return share < 0.1 ? "<0.1%" : share > 99.9 ? ">99.9%" : `${share.toFixed(1)}%`;
}

export function duration(seconds) {
  if (seconds == null) return "";
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(1))} s`;
  const at = UNITS.findIndex(([size]) => seconds >= size);
  const [[size, unit], [smallSize, smallUnit]] = UNITS.slice(at);
  const rest = Math.floor((seconds % size) / smallSize);
  return `${Math.floor(seconds / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

export function secondsBetween(start, end) {
  return ((end ? new Date(end) : new Date()) - new Date(start)) / 1000;
}

export function dateTime(moment) {
  const time = new Date(moment);
  return new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, 19).replace("T", " ");
}

export function relative(moment) {
  const past = secondsBetween(moment);
  if (Math.abs(past) < 60) return past >= -1 ? "just now" : `in ${Math.ceil(-past)} s`;
  const [size, unit] = UNITS.find(([size]) => Math.abs(past) >= size);
  const text = `${Math.round(Math.abs(past) / size)} ${unit}`;
  return past > 0 ? `${text} ago` : `in ${text}`;
}

/** `CHECK_FAILED` becomes "Check failed". */
export function words(constant) {
  return constant[0].toUpperCase() + constant.slice(1).toLowerCase().replaceAll("_", " ");
}

export function shortType(type) {
  return type.replace(/(?<=.)(DataObject|Action|Expectation)$/, "");
}
