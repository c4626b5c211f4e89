import { getJson, preview, request } from "../api.js";
import { byId, onFiles, toast, whole } from "../dom.js";
import { download, stem } from "../downloads.js";
import { SceneDraft } from "./draft.js";
import { drawFigures, drawForms } from "./forms.js";
import { SceneMarks, rounded } from "./marks.js";
import { Viewer } from "../viewer.js";

const CLOSING_REACH_PX = 10;
const HINTS = {
  zone: "Click each corner, then the first again or Done. Esc cancels.",
  ignore: "Click around a poster, mirror or screen, then Done. Esc cancels.",
  floor: "Click marks on the floor whose positions you know, then Done.",
};

const viewer = new Viewer(byId("scene-viewer"));
const marks = new SceneMarks(viewer, { onMove: drawShapes, onChange: measure });
const toolButtons = byId("scene-tools").querySelectorAll("[data-tool]");
let photo, draft, answer, tool;
let unfinished = [];
let edits = 0;
let photoId;
let isMeasuring = false;

export async function openScenePhoto(file, sceneFile, id) {
  location.hash = "scene";
  try {
    const { row, photo: url, view } = await preview(file, { withPhoto: true });
    const size = [row.width, row.height];
    const fits = (scene) =>
      scene &&
      Math.abs(scene.image_size[0] / scene.image_size[1] / (size[0] / size[1]) - 1) <= 0.01;
    const earlier = sceneFile ?? draft?.toFile();
    const losesWork = draft?.zones.length && (sceneFile || !fits(earlier));
    if (losesWork && !confirm("Replace the scene that you have drawn?")) return;
    draft = fits(earlier) ? SceneDraft.fromFile(earlier, size, view) : new SceneDraft(size, view);
    photo = file;
    photoId = id;
    byId("scene-empty").hidden = true;
    for (const id of ["scene-viewer", "scene-tools", "scene-side"]) byId(id).hidden = false;
    viewer.setPhoto(url, ...size);
    chooseTool(null);
    rebuild();
  } catch (error) {
    toast(error);
  }
}

export async function editCameraScene(name) {
  const path = `v1/cameras/${encodeURIComponent(name)}`;
  const frame = await (await request(`${path}/frame.jpg`)).blob();
  draft = null;
  await openScenePhoto(new File([frame], `${name}.jpg`), await getJson(`${path}/scene.json`));
}

export async function editPhotoScene({ id, file, scene }) {
  draft = null;
  await openScenePhoto(file, scene, id);
}

async function loadScene([file]) {
  try {
    const scene = JSON.parse(await file.text());
    await preview(photo, { scene });
    draft = SceneDraft.fromFile(scene, draft.size, draft.view);
    rebuild();
  } catch (error) {
    toast(new Error(`${file.name}: ${error.message}`));
  }
}

function drawShapes() {
  marks.drawShapes(draft, answer, unfinished);
}

function rebuild() {
  answer = null;
  drawForms(draft, { onChange: measure, onRebuild: rebuild });
  marks.drawHandles(draft);
  drawFigures(draft, answer);
  measure();
}

// The server measures every edit, so the figures are the ones that the saved file will give.
async function measure() {
  edits += 1;
  drawShapes();
  showStatus("Measuring…", "busy");
  if (isMeasuring) return;
  isMeasuring = true;
  let result;
  for (let measured; measured !== edits;) {
    measured = edits;
    result = await preview(photo, { scene: draft.toFile() }).catch((error) => error);
  }
  isMeasuring = false;
  answer = result instanceof Error ? null : result;
  if (!answer) showStatus(inWords(result.message), "error");
  else if (draft.isFloorUnfinished)
    showStatus("The floor needs four points or more, each with its metres.", "muted");
  else showStatus(`${whole(answer.row.count)} people in the picture`, "");
  if (answer && photoId != null)
    dispatchEvent(new CustomEvent("photo-scene", { detail: { id: photoId, scene: draft.toFile() } }));
  viewer.setHeat(answer);
  drawShapes();
  drawFigures(draft, answer);
}

function showStatus(text, kind) {
  Object.assign(byId("scene-status"), { textContent: text, className: kind });
  byId("scene-save").disabled = kind !== "";
}

const inWords = (message) =>
  message
    .replace(/^scene: /, "")
    .replace(
      /zones\[(\d+)\](\.polygon)?/g,
      (field, index) => `“${draft.zones[index]?.name ?? field}”`,
    )
    .replace(
      /ground\.(?:pixels|metres)\[(\d+)\](\[\d\])?/g,
      (_, index) => `Floor point ${Number(index) + 1}`,
    )
    .replace(/ground\.(pixels|metres)/g, "floor $1")
    .replace("ground.camera_height_m", "Camera height");

function chooseTool(name) {
  tool = name;
  unfinished = [];
  for (const button of toolButtons)
    button.setAttribute("aria-pressed", button.dataset.tool === tool);
  byId("scene-viewer").classList.toggle("placing", Boolean(tool));
  byId("scene-finish").hidden = !tool;
  byId("scene-hint").textContent = HINTS[tool] ?? "Drag a corner to move it.";
  drawShapes();
}

function finishShape() {
  if (unfinished.length >= 3)
    tool === "zone" ? draft.addZone(unfinished) : draft.ignore.push(unfinished);
  chooseTool(null);
  rebuild();
}

viewer.onPick = (place) => {
  if (!tool) return;
  const point = rounded(place);
  const isAt = (corner) =>
    corner &&
    Math.hypot(point[0] - corner[0], point[1] - corner[1]) < CLOSING_REACH_PX * viewer.unit;
  if (tool === "floor") {
    draft.floorPoints.push({ pixel: point });
    rebuild();
  } else if (isAt(unfinished[0]) || isAt(unfinished.at(-1))) {
    if (unfinished.length >= 3) finishShape();
  } else {
    unfinished.push(point);
    drawShapes();
  }
};

for (const button of toolButtons) {
  button.onclick = ({ detail: clicks }) => {
    chooseTool(button.dataset.tool === tool ? null : button.dataset.tool);
    if (!clicks) viewer.canvas.focus(); // chosen by keyboard
  };
}
onFiles(byId("scene-photo"), ([file]) => openScenePhoto(file));
onFiles(byId("scene-file"), loadScene);
byId("scene-finish").onclick = finishShape;
byId("scene-save").onclick = () =>
  download(`${stem(photo.name)}.scene.json`, `${JSON.stringify(draft.toFile(), null, 1)}\n`);
byId("model").addEventListener("change", () => draft && measure());
addEventListener("keydown", ({ key }) => key === "Escape" && tool && chooseTool(null));
