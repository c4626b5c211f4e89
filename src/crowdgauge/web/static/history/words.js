export const seconds = (utc) => Date.parse(utc) / 1000;

export const moment = (at) =>
  new Date(1000 * at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function duration(length) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => length >= 2 * size) ?? ["second", 1];
  const style = { style: "unit", unit, unitDisplay: "long", maximumFractionDigits: 1 };
  return (length / size).toLocaleString("en", style);
}

export const number = ({ decimals }, value) =>
  value.toLocaleString([], { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const figure = (series, value, low, high) =>
  `${number(series, value)} ${series.unit}` +
  (low == null || high == null ? "" : ` (${number(series, low)} to ${number(series, high)})`);
