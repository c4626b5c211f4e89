// The picture and its tools: drawing shapes, and moving, adding and removing their corners.
import { byId } from "../dom.js";
import { Viewer } from "../viewer.js";
import { rounded } from "../values.js";
import * as draft from "./draft.js";
import { SceneMarks } from "./marks.js";
import { work } from "./work.js";

const CLOSING_REACH_PX = { mouse: 10, touch: 26 };
const HINTS = {
  zone: "Click each corner, then the first again or Done. Esc cancels.",
  line: "Click both ends of the line that people cross.",
  ignore: "Click around a poster, mirror or screen, then Done. Esc cancels.",
  floor: "Click marks on the floor whose positions you know, then Done.",
  straight: "Click three or more points along one long, straight edge, then Done.",
};

const viewer = new Viewer(byId("scene-viewer"));
const toolButtons = [...byId("scene-tools").querySelectorAll("[data-tool]")];
let tool = null;
let corner = null; // the chosen one's path
let answer = null;
let shown = {};

const marks = new SceneMarks(viewer, {
  onChoose: chooseCorner,
  onDrag(path, place) {
    const scene = structuredClone(work.scene);
    draft.moveCorner(scene, path, place);
    marks.drawShapes(scene, null, answer?.row?.zones);
  },
  onMove: (path, place, group) => work.edit((scene) => draft.moveCorner(scene, path, place), group),
  onAdd: addCorner,
  onRemove: removeCorner,
});

const drawing = () => work.history.value.drawing;

let onSpot;

// `use` is given each spot that is picked with no tool in hand.
export const onSpotPicked = (use) => (onSpot = use);

export function drawStage() {
  const [{ photo }, size] = [work.picture, work.scene.image_size];
  // The picture is stretched to the scene's size, so a loaded scene's points are never rescaled.
  if (photo !== shown.photo || `${size}` !== `${shown.size}`) {
    viewer.setPhoto(photo, ...size);
    [tool, corner, shown] = [null, null, { photo, size }];
    showAnswer(null);
  }
  tool = drawing()?.tool ?? tool;
  if (corner && !draft.valueAt(work.scene, corner)) corner = null;
  marks.drawShapes(work.scene, drawing(), answer?.row?.zones);
  marks.drawHandles(work.scene, corner);
  showTools();
}

export function showAnswer(latest) {
  answer = latest;
  viewer.setHeat(byId("scene-heat").checked && answer?.heat && answer);
  marks.drawFloor(answer?.floor);
  marks.drawShapes(work.scene, drawing(), answer?.row?.zones);
  marks.markFaults(answer?.faults ?? []);
}

function showTools() {
  for (const button of toolButtons) button.ariaPressed = button.dataset.tool === tool;
  const chosen = !tool && corner;
  byId("scene-viewer").classList.toggle("placing", Boolean(tool));
  byId("scene-finish").hidden = !tool;
  byId("scene-add-corner").hidden = !(chosen && draft.canAddCorner(corner));
  byId("scene-remove-corner").hidden = !(chosen && draft.canRemoveCorner(work.scene, corner));
  byId("scene-hint").textContent = HINTS[tool] ?? "Drag a corner to move it.";
}

function chooseCorner(path) {
  corner = path;
  marks.choose(path);
  showTools();
}

function addCorner(path) {
  if (draft.canAddCorner(path)) work.edit((scene) => draft.addCorner(scene, path));
}

function removeCorner(path) {
  if (!draft.canRemoveCorner(work.scene, path)) return;
  corner = null;
  work.edit((scene) => draft.removeCorner(scene, path));
}

// Puts the tool down. What has enough corners is kept. Gives the path of its name, if it has one.
export function finishShape({ points } = drawing() ?? {}) {
  const kind = tool;
  tool = null;
  showTools();
  if (!points) return;
  return work.edit((scene, value) => {
    value.drawing = null;
    return draft.isComplete(kind, points) ? draft.addShape(scene, kind, points) : undefined;
  });
}

function finishAndGoOn(shape) {
  const button = toolButtons.find(({ dataset }) => dataset.tool === tool);
  const blank =
    tool === "floor" ? work.scene.ground?.metres?.findIndex((xy) => xy.includes(null)) : -1;
  const next = finishShape(shape) ?? (blank >= 0 && ["ground", "metres", blank, 0]);
  // On a phone, a field would bring up the keyboard and scroll the picture away.
  if (!next || matchMedia("(pointer: coarse)").matches) return button.focus();
  byId(`scene-${draft.fieldName(next)}`).focus();
}

viewer.onPick = (place, { pointerType }) => {
  const point = rounded(place);
  if (!tool) {
    chooseCorner(null);
    return onSpot(point);
  }
  const points = drawing()?.points ?? [];
  const isNear = (other, reach = CLOSING_REACH_PX.mouse) =>
    other && Math.hypot(point[0] - other[0], point[1] - other[1]) < reach * viewer.unit;
  const isComplete = draft.isComplete(tool, points);
  if (tool === "floor") {
    if (!isNear(work.scene.ground?.pixels?.at(-1)))
      work.edit((scene) => draft.addFloorPoint(scene, point));
  } else if (
    isNear(points.at(-1)) ||
    (isComplete && isNear(points[0], CLOSING_REACH_PX[pointerType]))
  ) {
    if (isComplete) finishAndGoOn();
  } else if (tool === "line" && points.length) finishAndGoOn({ points: [...points, point] });
  else work.edit((_, value) => (value.drawing = { tool, points: [...points, point] }));
};

for (const button of toolButtons) {
  button.onclick = ({ detail: clicks }) => {
    const wasChosen = button.dataset.tool === tool;
    finishShape();
    tool = wasChosen ? null : button.dataset.tool;
    showTools();
    if (tool && !clicks) viewer.canvas.focus(); // chosen by keyboard
  };
}
byId("scene-finish").onclick = () => finishAndGoOn();
byId("scene-add-corner").onclick = () => addCorner(corner);
byId("scene-remove-corner").onclick = () => {
  removeCorner(corner);
  viewer.canvas.focus();
};
byId("scene-heat").onchange = () => showAnswer(answer);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && tool && !byId("scene").hidden)
    finishAndGoOn(drawing() ? { points: [] } : {});
});
