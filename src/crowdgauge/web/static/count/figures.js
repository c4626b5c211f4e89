// The chosen photo's figures, in words.
import { derivedFigures, html, levelBadge, range, whole } from "../dom.js";
import { modelOf } from "./album.js";
import { aboutModel } from "./models.js";
import { modelsThatCounted, statusOf } from "./results.js";

const note = (text, kind) => html("p", { class: kind }, text);

// The figure to quote: the checked total, once there is one.
export const best = (row) =>
  row.checked_count == null
    ? row
    : { count: row.checked_count, low: row.checked_low, high: row.checked_high };

export function describe(photo) {
  const { result, isFresh, error } = statusOf(photo);
  const name = html("h2", {}, photo.name);
  if (!result && error) return [name, note("This photo was not counted."), note(error, "error")];
  if (!result) return [name, note("Counting…", "busy"), byModel(photo)];
  const { row, doubts } = result;
  const quoted = best(row);
  const isChecked = quoted !== row;
  const people = html("small", { class: !isFresh && !error && "busy" }, " people");
  const dots = `${row.dots_added} added, ${row.dots_removed} removed`;
  return [
    name,
    html("p", { class: "figure" }, whole(quoted.count), people),
    note(quoted.low == null ? "This model has no range." : `90% range: ${range(quoted)}`),
    error && note(`These figures are from before your last change. ${error}`, "error"),
    isChecked && note(`Checked by sampling. Before the check: ${whole(row.count)}.`, "muted"),
    row.model_count != null &&
      note(`Your dots: ${dots}. The model saw ${whole(row.model_count)}.`, "muted"),
    !isChecked && doubts.length > 0 && note(`Take care: ${doubts.join("; ")}.`, "error"),
    row.zones?.length > 0 &&
      table(isChecked ? "Zone, before the check" : "Zone", row.zones.map(zoneLine)),
    byModel(photo),
    note(`${row.width} × ${row.height} px, counted at ${row.scale}× with ${row.model}`, "muted"),
  ];
}

function byModel(photo) {
  const models = modelsThatCounted(photo).filter((model) => statusOf(photo, model).result);
  if (models.every((model) => model === modelOf(photo))) return null;
  const modelLine = (model) => {
    const { row } = statusOf(photo, model).result;
    return line(model, row.checked_count == null ? aboutModel(model) : "checked", best(row));
  };
  return table("Model", models.map(modelLine));
}

const zoneLine = (zone) =>
  line([zone.name, " ", levelBadge(zone.over)], derivedFigures(zone).join(", "), zone);

const line = (name, detail, figures) =>
  html(
    "tr",
    {},
    html("td", {}, name, html("div", { class: "muted" }, detail)),
    html("td", {}, whole(figures.count)),
    html("td", {}, range(figures)),
  );

function table(what, lines) {
  const heads = [what, "People", "90% range"].map((head) => html("th", {}, head));
  return html("table", {}, html("tr", {}, heads), lines);
}
