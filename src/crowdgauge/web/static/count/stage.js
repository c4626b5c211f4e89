// The picture of the chosen photo, and the tools above it.
import { byId, show, svg, toast } from "../dom.js";
import { DOT_HINT, DotEditor } from "../dots.js";
import { Viewer } from "../viewer.js";
import { changeWork, fileOf, modelOf, workOn } from "./album.js";
import { dotsNow, withEdit } from "./corrections.js";
import { layersOf, pictureOf, statusOf } from "./results.js";
import { dotsInTile, markTile, surroundings, tilesChecked } from "./sampling.js";

const TILE_HINT = "Give one dot to each head whose centre is in the frame, then accept (Space).";

const viewer = new Viewer(byId("count-viewer"));
const regions = svg("g");
viewer.marks.append(regions);
const editor = new DotEditor(viewer, takeEdit);

let photo = null;
let tool = null; // "dots" or "tiles"
let tilesBack = 0;
let loaded = {}; // { key, result, layers }
let pictured = {}; // { id, url }
let framed = null;

export const chosenLayer = () => byId("count-layers").querySelector(":checked").value;

export function chooseTool(name) {
  tool = name;
  tilesBack = 0;
  if (name) byId("count-layers").querySelector("[value=dots]").checked = true;
  draw();
  if (name) viewer.canvas.focus({ preventScroll: true });
  if (name) byId("count-tools").scrollIntoView({ block: "nearest" });
}

export async function showOnStage(chosen) {
  if (chosen?.id !== photo?.id) tool = null;
  photo = chosen;
  const result = photo && statusOf(photo).result;
  const key = photo && `${photo.id}/${modelOf(photo)}`;
  if (loaded.key !== key) loaded = { key };
  if (pictured.id !== photo?.id) dropPicture();
  if (result && !pictured.id) loadPicture(result.row);
  draw();
  if (!result || loaded.result === result) return;
  const layers = await layersOf(photo);
  if (loaded.key !== key || statusOf(photo).result !== result) return;
  loaded = { key, result, layers };
  draw();
}

function dropPicture() {
  if (pictured.url) URL.revokeObjectURL(pictured.url);
  pictured = {};
  viewer.setPhoto("", 1, 1);
}

async function loadPicture({ width, height }) {
  const [wanted, mine] = [photo, (pictured = { id: photo.id })];
  viewer.setPhoto("", width, height);
  framed = null;
  // With the server away, the browser can still show the common formats by itself.
  const url = await pictureOf(wanted)
    .catch(async () => URL.createObjectURL(await fileOf(wanted)))
    .catch(toast);
  if (pictured !== mine) return;
  mine.url = url;
  viewer.setPicture(url ?? "");
}

function tileInView() {
  const { sample } = workOn(photo);
  if (tool !== "tiles" || !sample || loaded.result?.check.is_outdated) return null;
  const index = Math.max(0, tilesChecked(sample) - tilesBack);
  return index < sample.tiles.length ? { index, ...sample.tiles[index] } : null;
}

function draw() {
  const layers = photo && loaded.layers;
  const tile = layers && tileInView();
  const showsDots = Boolean(layers) && chosenLayer() === "dots";
  let dots = layers ? dotsNow(layers, workOn(photo).corrections) : [];
  if (tile) dots = dotsInTile(photo, tile.index, dots);
  const editable = showsDots && (tool === "dots" || Boolean(tile));
  editor.set(showsDots ? dots : [], { editable, box: tile?.box });
  viewer.setHeat(chosenLayer() === "heat" && layers);
  if (`${framed}` !== `${tile?.box ?? null}`)
    viewer.frame(tile ? surroundings(tile.box) : undefined);
  framed = tile?.box ?? null;
  drawRegions(layers && photo.scene, Boolean(tile));

  byId("count-correct").disabled = !layers;
  byId("count-correct").hidden = Boolean(tile);
  byId("count-correct").setAttribute("aria-pressed", tool === "dots");
  byId("count-tile").hidden = !tile;
  byId("count-hint").hidden = !(tile || tool === "dots");
  show(byId("count-hint"), tile && `${TILE_HINT} `, DOT_HINT);
  if (!tile) return;
  const heads = `${dots.length} ${dots.length === 1 ? "head" : "heads"}`;
  byId("count-tile-name").textContent = `Tile ${tile.index + 1}: ${heads}`;
  byId("count-tile-back").disabled = tile.index === 0;
  byId("count-tile-accept").disabled = !editable;
}

function drawRegions(scene, onlyIgnored) {
  const zoom = scene ? viewer.size[0] / scene.image_size[0] : 1;
  const scaled = (polygon) => polygon.map((point) => point.map((at) => at * zoom));
  const outline = (polygon, kind) =>
    svg("polygon", { class: `shape ${kind}`, points: scaled(polygon).join(" ") });
  const over = (name) => loaded.result.row.zones?.find((zone) => zone.name === name)?.over ?? "";
  const label = ({ polygon, name }) => {
    const [x, y] = [0, 1].map((axis) => polygon.reduce((sum, at) => sum + at[axis] * zoom, 0));
    return svg("text", { x: x / polygon.length, y: y / polygon.length }, name);
  };
  show(
    regions,
    scene?.ignore?.map((polygon) => outline(polygon, "ignore")),
    !onlyIgnored && scene?.zones?.map(({ polygon, name }) => outline(polygon, over(name))),
    !onlyIgnored && scene?.zones?.map(label),
  );
}

function mark(tile, heads, isAccepted) {
  markTile(photo, tile.index, heads, { ignored: loaded.result.check.ignored, isAccepted });
}

function takeEdit(points, edit) {
  const tile = tileInView();
  if (tile) mark(tile, points, false);
  else changeWork(photo, { corrections: withEdit(workOn(photo).corrections, edit) });
}

function step(back) {
  tilesBack += back;
  draw();
}

byId("count-correct").onclick = () => chooseTool(tool === "dots" ? null : "dots");
byId("count-tile-stop").onclick = () => (chooseTool(null), byId("count-check").focus());
byId("count-tile-back").onclick = () => step(1);
byId("count-tile-accept").onclick = () => {
  const tile = tileInView();
  if (tile?.heads) step(-1);
  else if (tile) mark(tile, editor.points, true);
};
viewer.canvas.addEventListener("keydown", (event) => {
  if (event.key !== " " || byId("count-tile").hidden) return;
  event.preventDefault();
  if (!event.repeat) byId("count-tile-accept").click();
});
byId("count-layers").addEventListener("change", draw);
