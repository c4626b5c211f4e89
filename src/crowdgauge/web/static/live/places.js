// A zone's or a line's figures, against its thresholds.
import { derivedFigures, html, range, whole } from "../dom.js";
import { clock } from "./words.js";

const ALWAYS_SHOWN = ["per_m2", "peak_per_m2", "speed_m_s"];
const LIMIT_AT_PCT = 80;

const thresholdsOf = (row, name) => row.thresholds.filter(({ place }) => place === name);

export function zoneView(zone, row) {
  const isSeen = zone.count != null;
  const figure = isSeen
    ? [whole(zone.count), zone.high != null && html("small", {}, ` (${range(zone)})`)]
    : html("span", { class: "error" }, "Not seen");
  return placeView(zone.name, row, figure, zoneDetails(zone, row));
}

export function zoneDetails(zone, row) {
  const thresholds = thresholdsOf(row, zone.name);
  const keys = [...ALWAYS_SHOWN, ...thresholds.map(({ measure }) => measure)];
  const figures = derivedFigures(Object.fromEntries(keys.map((key) => [key, zone[key]])));
  return [
    gauge(zone, thresholds),
    details([...figures, heading(zone), countdown(zone), ...limits(thresholds)]),
  ];
}

export function lineView(line, row) {
  const total = (people, way) => [people == null ? "?" : whole(people), html("small", {}, way)];
  const thresholds = thresholdsOf(row, line.name);
  const rates =
    line.in_per_min != null &&
    `${whole(line.in_per_min)} in and ${whole(line.out_per_min)} out a minute`;
  return placeView(
    line.name,
    row,
    [...total(line.in, " in "), ...total(line.out, " out")],
    [
      gauge(line, thresholds),
      details([
        line.blind && html("strong", { class: "error" }, "Not seen now"),
        rates,
        line.blind_s >= 1 && `unseen for ${duration(line.blind_s)} in all`,
        ...limits(thresholds),
      ]),
    ],
  );
}

export function occupancyDetails({ since_utc: since, blind_s: blind }) {
  return details([
    since && `Counted in and out since ${clock(since)}`,
    blind >= 1 && `lines unseen for ${duration(blind)}`,
  ]);
}

function placeView(name, row, figure, rest) {
  const level = Object.hasOwn(row.standing_alerts, name) ? row.standing_alerts[name] : "";
  return html(
    "li",
    { class: `place ${level}` },
    html("h3", {}, name),
    html("p", { class: "amount" }, figure),
    rest,
  );
}

// How near the figure is that is nearest to its highest threshold.
function gauge(figures, thresholds) {
  const isHighest = (one) =>
    !thresholds.some((other) => other.measure === one.measure && other.value > one.value);
  const shares = thresholds
    .filter((one) => isHighest(one) && figures[one.measure] != null)
    .map(({ measure, value }) => figures[measure] / value);
  if (!shares.length) return null;
  const bar = html("div", { class: "gauge", "aria-hidden": true });
  bar.style.setProperty("--filled", `${Math.min(100, LIMIT_AT_PCT * Math.max(...shares))}%`);
  bar.style.setProperty("--mark", `${LIMIT_AT_PCT}%`);
  return bar;
}

function heading({ direction_deg: degrees }) {
  if (degrees == null) return null;
  const arrow = html("span", { class: "arrow", title: "The way that most people walk" }, "↑");
  arrow.style.rotate = `${degrees}deg`;
  return arrow;
}

const countdown = ({ seconds_to_limit: seconds }) =>
  seconds > 0 && html("strong", { class: "error" }, `limit in about ${duration(seconds)}`);

function limits(thresholds) {
  const hasLimit = ({ measure }) =>
    thresholds.some((one) => one.measure === measure && one.level === "limit");
  return thresholds
    .filter((one) => one.level === "limit" || !hasLimit(one))
    .map(({ level, text }) => `${level === "limit" ? "limit" : "warning at"} ${text}`);
}

const duration = (seconds) =>
  seconds < 120 ? `${whole(seconds)} s` : `${whole(seconds / 60)} min`;

function details(parts) {
  const spans = parts.filter(Boolean).map((part) => html("span", {}, part));
  return spans.length ? html("p", { class: "details" }, spans) : null;
}
