import { preview, upload } from "../api.js";
import { byId, html, onFiles, range, show, svg, toast, whole } from "../dom.js";
import { csv, download, stem } from "../downloads.js";
import { openScenePhoto } from "../scene/scene.js";
import { Viewer } from "../viewer.js";

const COLUMNS = [
  "source",
  "width",
  "height",
  "model",
  "count",
  "low",
  "high",
  "scale",
  "heads_too_small",
  "error",
  "doubts",
];

const viewer = new Viewer(byId("count-viewer"));
// Only the chosen photo's pictures are held, so hundreds of photos fit in memory.
const photos = [];
let chosen = null;
let layers = null;
let isCounting = false;

export function addPhotos(files) {
  const added = files.map((file) => ({ file, row: null }));
  for (const photo of added) {
    photo.button = html("button", { onclick: () => choose(photo) });
    byId("count-list").append(html("li", {}, photo.button));
  }
  photos.push(...added);
  byId("count-empty").hidden = true;
  byId("count-viewer").hidden = byId("count-side").hidden = false;
  choose(added[0]);
}

function choose(photo) {
  chosen = photo;
  layers = null;
  viewer.setPhoto("", 1, 1);
  photos.forEach(showEntry);
  showChosen();
  countWhatIsMissing();
}

async function countWhatIsMissing() {
  if (isCounting) return;
  isCounting = true;
  const next = () => (!layers && !chosen.row?.error ? chosen : photos.find(({ row }) => !row));
  for (let photo; (photo = next());) await countOne(photo);
  isCounting = false;
}

async function countOne(photo) {
  const model = byId("model").value;
  const withPhoto = photo === chosen;
  const answer = await preview(photo.file, { withPhoto, points: true }).catch((error) => ({
    row: { source: photo.file.name, error: error.message },
  }));
  if (model !== byId("model").value) return;
  photo.row = answer.row;
  photo.doubts = answer.doubts_in_words;
  if (photo === chosen && answer.photo) {
    layers = answer;
    viewer.setPhoto(answer.photo, answer.row.width, answer.row.height);
  }
  showEntry(photo);
  showChosen();
}

function showEntry(photo) {
  const { file, row, button } = photo;
  let result = html("span", { class: "busy", "aria-label": "counting" });
  if (row)
    result = row.error
      ? html("span", { class: "error" }, "failed")
      : html("span", {}, whole(row.count));
  button.setAttribute("aria-current", photo === chosen);
  show(button, html("span", {}, file.name), result);
}

function showChosen() {
  const layer = byId("count-layers").querySelector(":checked").value;
  viewer.setHeat(layer === "heat" && layers);
  const d = layer === "dots" && layers?.row.points.map(([x, y]) => `M${x} ${y}h0`).join("");
  show(viewer.marks, d && ["dot-rims", "dots"].map((kind) => svg("path", { class: kind, d })));
  show(byId("count-result"), describe(chosen));
  for (const id of ["save-overlay", "save-points", "count-to-scene"]) byId(id).disabled = !layers;
  for (const id of ["save-rows", "save-json"]) byId(id).disabled = photos.some(({ row }) => !row);
}

function describe({ row, doubts }) {
  if (!row) return [html("p", { class: "busy" }, "Counting…")];
  if (row.error)
    return [html("h2", {}, "This photo was not counted"), html("p", { class: "error" }, row.error)];
  return [
    html("p", { class: "figure" }, whole(row.count), html("small", {}, " people")),
    html(
      "p",
      {},
      row.low == null ? "This model has no calibrated range." : `90% range: ${range(row)}`,
    ),
    doubts.length > 0 && html("p", { class: "error" }, `Take care: ${doubts.join("; ")}.`),
    html(
      "p",
      { class: "muted" },
      `${row.width} × ${row.height} px, counted at ${row.scale}× with ${row.model}`,
    ),
  ];
}

async function saveOverlay() {
  const { file } = chosen;
  const points = byId("count-layers").querySelector(":checked").value === "dots";
  download(
    `${stem(file.name)}.heatmap.jpg`,
    await (await upload("v1/overlay", file, { points })).blob(),
  );
}

function savePoints() {
  const { source, points } = chosen.row;
  const heads = (points.length ? points : [[null, null]]).map((xy) => [source, ...xy]);
  download(`${stem(source)}.points.csv`, csv([["image", "x", "y"], ...heads], "./"));
}

const rows = () => photos.map(({ row }) => row);

onFiles(byId("count-files"), addPhotos);
byId("count-layers").onchange = showChosen;
byId("count-to-scene").onclick = () => openScenePhoto(chosen.file);
byId("save-overlay").onclick = () => saveOverlay().catch(toast);
byId("save-points").onclick = savePoints;
byId("save-json").onclick = () => download("rows.json", JSON.stringify(rows()));
byId("save-rows").onclick = () =>
  download("rows.csv", csv([COLUMNS, ...rows().map((row) => COLUMNS.map((key) => row[key]))]));
byId("model").addEventListener("change", () => {
  for (const photo of photos) photo.row = null;
  if (chosen) choose(chosen);
});
