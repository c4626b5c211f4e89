// The Scene page: keeping the picture, the forms and the figures in step with the draft.
import { byId, html, onFiles, show, toast, whole } from "../dom.js";
import { bindUndo } from "../store.js";
import { FEWEST_FLOOR_POINTS, isFloorUnfinished, toFile } from "./draft.js";
import { goToFault, isTyping, showFaults, typingFaults } from "./fields.js";
import { floorCard, showFloorNotes } from "./floor-forms.js";
import { Measurer, check } from "./measuring.js";
import * as opening from "./opening.js";
import { drawStage, finishShape, onSpotPicked, showAnswer } from "./stage.js";
import { work } from "./work.js";
import { showWhatApplies, showZoneFigures, zoneCards } from "./zone-forms.js";

export { editCameraScene, editPhotoScene, hasUnappliedEdits } from "./opening.js";

// A scene file may be dropped on the page too.
export function openScenePhoto(file) {
  const isScene = work.isOpen && /\.json$/i.test(file.name);
  return (isScene ? opening.loadScene : opening.openLoosePhoto)(file).catch(toast);
}

const UNFINISHED_FLOOR = `The floor needs ${FEWEST_FLOOR_POINTS} points or more, each with its metres.`;

const forms = byId("scene-forms");
const refreshUndo = bindUndo(byId("scene-undo"), byId("scene-redo"), () => work.history);
const measurer = new Measurer(showOutcome);
let figure = {}; // where the user has stood one, and on which photo
let isHeldUp = false; // by a fault in the latest answer

function redraw() {
  const { isOpen, subject, picture } = work;
  byId("scene-empty").hidden = isOpen;
  for (const part of ["viewer", "tools", "steps", "side"]) byId(`scene-${part}`).hidden = !isOpen;
  if (!isOpen) return measurer.ask(null);
  const isCamera = subject.kind === "camera";
  byId("scene-title").textContent = isCamera ? `Camera: ${subject.id}` : picture.file.name;
  byId("scene-save").textContent = isCamera ? "Save" : "Save scene";
  byId("scene-download").hidden = !isCamera;
  refreshUndo();
  drawStage();
  if (!isTyping) drawForms();
  showWhatApplies(work.scene);
  showSaved();
  measure();
}

// The focus, and the folds that are open, stay where they were.
function drawForms() {
  const focused = forms.contains(document.activeElement) && document.activeElement;
  const open = [...forms.querySelectorAll("details[open]")].map(({ id }) => id);
  const { scrollTop } = byId("scene-side");
  show(forms, zoneCards(work.scene), floorCard(work.scene));
  for (const id of open) byId(id)?.setAttribute("open", "");
  byId("scene-side").scrollTop = scrollTop;
  if (focused) (byId(focused.id) ?? byId("scene-undo")).focus({ preventScroll: true });
}

function measure() {
  const faults = typingFaults();
  const { subject, picture } = work;
  const figureAt = figure.photo === picture.photo ? figure.at : null;
  measurer.ask(faults.length ? null : { file: toFile(work.scene), subject, picture, figureAt });
  if (faults.length) showOutcome({ faults });
  else showStatus("busy", "Measuring…");
}

function showOutcome(answer, question) {
  const { faults, row, floor, isUnanswered } = answer;
  showAnswer(answer);
  showFaults(faults);
  isHeldUp = faults.length > 0;
  showSaved();
  showWhatApplies(work.scene);
  showZoneFigures(row?.zones);
  showFloorNotes(floor, faults.length > 0);
  byId("scene-moved").hidden = !answer.view_differs;
  if (isUnanswered) showStatus("error", faults[0].words, " Your work is kept. Trying again…");
  else if (forms.querySelector(".faulty"))
    showStatus(
      "error",
      "Something needs putting right. ",
      html("button", { onclick: goToFault }, "Show me"),
    );
  else if (faults.length) showStatus("error", faults[0].words);
  else if (isFloorUnfinished(work.scene)) showStatus("muted", UNFINISHED_FLOOR);
  else showStatus("", `${whole(row.count)} people in the picture`);
  if (row && question.subject.kind === "photo")
    opening.tellCountPage(question.subject, question.file);
}

function showStatus(kind, ...content) {
  byId("scene-status").className = kind;
  show(byId("scene-status"), ...content);
}

async function showSaved() {
  const line = byId("scene-saved");
  const { kind } = work.subject;
  const isPending = kind === "camera" ? !(await opening.isInForce()) : isHeldUp;
  const words = {
    camera: isPending
      ? "Not saved: the camera does not have these changes."
      : "This scene is in force.",
    photo: isPending
      ? "The Count page does not have your latest changes yet."
      : "Changes apply to this photo on the Count page at once.",
  };
  line.className = isPending ? "caution" : "muted";
  if (line.textContent !== (words[kind] ?? "")) line.textContent = words[kind] ?? "";
}

// Saving is never disabled: it says what stands in its way.
async function save(isDownload) {
  finishShape();
  const file = toFile(work.scene);
  const unfinished = isFloorUnfinished(work.scene) && {
    fields: ["ground"],
    words: UNFINISHED_FLOOR,
  };
  const own = [...typingFaults(), ...(unfinished ? [unfinished] : [])];
  const { faults, version } = own.length ? { faults: own } : await check(file, work.picture);
  if (faults.length) {
    measurer.ask(null);
    showOutcome({ faults });
    goToFault();
    throw new Error(`Not saved. ${faults[0].words}`);
  }
  if (isDownload) return opening.downloadScene(file, version);
  await opening.putInForce(file);
  await showSaved();
}

async function clearPage() {
  const question = "Remove this page's photos and unsaved scenes? This cannot be undone.";
  if (confirm(question)) await work.forget();
}

const actions = {
  "scene-save": () => save(work.subject.kind !== "camera"),
  "scene-download": () => save(true),
  "scene-afresh": opening.startAfresh,
  "scene-clear": clearPage,
  "scene-accept-view": () => {
    work.edit((scene) => (scene.view = work.picture.view));
    byId("scene-save").focus();
  },
};
for (const [id, act] of Object.entries(actions))
  byId(id).onclick = () => Promise.resolve().then(act).catch(toast);
onFiles(byId("scene-photo"), ([file]) => openScenePhoto(file));
onFiles(byId("scene-file"), ([file]) => opening.loadScene(file).catch(toast));
onSpotPicked((at) => {
  figure = { at, photo: work.picture.photo };
  measure();
});
byId("model").addEventListener("change", () => {
  if (work.isOpen && work.subject.kind === "loose") opening.recount().catch(toast);
});
// Going back to the Count page is as good as Done.
addEventListener("hashchange", () => {
  if (location.hash !== "#scene" && work.isOpen && work.subject.kind === "photo") finishShape();
});
work.addEventListener("change", redraw);
work.resume();
