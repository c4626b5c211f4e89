// The side panel's zones, lines and ignored regions.
import { byId, derivedFigures, html, levelBadge, range, show, whole } from "../dom.js";
import { LINE_MEASURES, MEASURES } from "../measures.js";
import { flipLine, isCalibrated } from "./draft.js";
import { fold, numberField, placeFor, removeButton, row, textField } from "./fields.js";
import { work } from "./work.js";

const note = (text) => html("p", { class: "muted" }, text);
const card = (title, path, ...children) =>
  placeFor(path, { class: "card" }, html("h2", {}, title), ...children);

const thresholds = (path, { key, name, unit, needs, needs_video: isMovement }) =>
  html(
    "div",
    { class: needs === "floor" && "needs-floor" },
    isMovement && note(key === "pressure" ? `${name} (not validated in the field)` : name),
    row(
      numberField(`Warn at, ${unit}`, [...path, `warning_${key}`]),
      numberField(`Limit, ${unit}`, [...path, `limit_${key}`]),
    ),
  );

const entry = ([key, index], what, ...children) =>
  placeFor(
    [key, index],
    { class: "entry" },
    row(
      textField("Name", [key, index, "name"]),
      removeButton(`this ${what}`, (scene) => scene[key].splice(index, 1)),
    ),
    ...children,
  );

function zoneEntry(_, index) {
  const path = ["zones", index];
  const limits = (isMovement) =>
    MEASURES.filter((measure) => measure.needs_video === isMovement).map((measure) =>
      thresholds(path, measure),
    );
  const area = numberField("Area in m², if you know it", [...path, "area_m2"]);
  return entry(
    path,
    "zone",
    html("p", { class: "zone-figures" }, "–"),
    fold(
      `alerts-${index}`,
      "Area and alerts",
      html("div", { class: "own-area" }, area),
      limits(false),
    ),
    html(
      "div",
      { class: "needs-floor" },
      fold(
        `movement-${index}`,
        "Movement alerts",
        note("For video. Each is raised at or above its figure."),
        limits(true),
      ),
    ),
  );
}

function lineEntry(_, index) {
  const path = ["lines", index];
  const onclick = () => work.edit((scene) => flipLine(scene.lines[index]));
  return entry(
    path,
    "line",
    html("button", { id: `scene-flip-${index}`, onclick }, "Swap in and out"),
    fold(
      `line-${index}`,
      "Alerts and occupancy",
      LINE_MEASURES.map((measure) => thresholds(path, { ...measure, needs_video: false })),
      textField("Occupancy that it adds to, such as “Hall”", [...path, "occupancy"]),
    ),
  );
}

export const listEntry = (name, path, remove) =>
  placeFor(path, { class: "entry" }, row(html("span", {}, name), removeButton(name, remove)));

export function zoneCards({ zones, lines, ignore }) {
  const ignored = (_, index) =>
    listEntry(`Ignored region ${index + 1}`, ["ignore", index], (scene) =>
      scene.ignore.splice(index, 1),
    );
  return [
    card(
      "Zones",
      ["zones"],
      zones?.length ? zones.map(zoneEntry) : note("None yet. Choose “Draw zone”."),
      ignore?.map(ignored),
    ),
    lines?.length > 0 &&
      card(
        "Lines",
        ["lines"],
        note("In video, people who cross the way of the arrow count as in."),
        lines.map(lineEntry),
      ),
  ];
}

// A field that has a value stays in view, so that it can be cleared.
export function showWhatApplies(scene) {
  const all = (selector) => [...byId("scene-forms").querySelectorAll(selector)];
  const isUsed = (part) =>
    [...part.querySelectorAll("input")].some((it) => it.value || it === document.activeElement);
  for (const part of all(".own-area"))
    part.hidden = isCalibrated(scene) && !part.querySelector(".faulty");
  for (const part of all(".needs-floor")) part.hidden = !isCalibrated(scene) && !isUsed(part);
}

export function showZoneFigures(zones) {
  byId("scene-forms")
    .querySelectorAll(".zone-figures")
    .forEach((line, index) => {
      const zone = zones?.[index];
      if (!zone) return show(line, "–");
      const parts = [
        zone.low != null && ` (${range(zone)})`,
        ...derivedFigures(zone).map((text) => `, ${text}`),
        zone.seen_m2 != null && `, on ${zone.seen_m2.toFixed(1)} m²`,
        zone.seen_m2 < zone.area_m2 && " in view",
        zone.correction != null && `, corrected ×${zone.correction.toFixed(2)}`,
      ];
      const count = html("strong", {}, `${whole(zone.count)} people`);
      show(line, count, parts, " ", levelBadge(zone.over));
    });
}
