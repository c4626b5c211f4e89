export const seconds = (utc) => Date.parse(utc) / 1000;

export const moment = (at) =>
  new Date(1000 * at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function duration(length) {
  if (length < 10) return `${Number(length.toFixed(1)).toLocaleString()} s`;
  const s = Math.round(length);
  const amounts = { d: s / 86400, h: (s / 3600) % 24, min: (s / 60) % 60, s: s % 60 };
  const parts = Object.entries(amounts).map(([unit, n]) => n >= 1 && `${Math.floor(n)} ${unit}`);
  return parts.slice(parts.findIndex(Boolean)).slice(0, 2).filter(Boolean).join(" ");
}

const number = ({ decimals }, value) =>
  value.toLocaleString([], { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const figure = (series, value, low, high) =>
  `${number(series, value)} ${series.unit}` +
  (low == null || high == null ? "" : ` (${number(series, low)} to ${number(series, high)})`);
