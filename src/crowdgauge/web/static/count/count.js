// The Count page: adding photos, choosing one, and what each button does.
import { resurvey } from "../counted.js";
import { byId, onFiles, show, toast } from "../dom.js";
import { bindUndo } from "../store.js";
import { isSame } from "../values.js";
import * as album from "./album.js";
import { describe } from "./figures.js";
import { droppedFiles, photosAmong } from "./folders.js";
import * as handOver from "./hand-over.js";
import { modelMenu, modelsListed } from "./models.js";
import { showList } from "./photo-list.js";
import * as results from "./results.js";
import { describeCheck, drawSample, tilesChecked } from "./sampling.js";
import * as saving from "./saving.js";
import { chooseTool, chosenLayer, showOnStage } from "./stage.js";

const { photos, photoWith, store } = album;
const { statusOf } = results;
const NEED_FIGURES = ["save-picture", "save-record", "save-work", "save-points", "count-open-work"];

const refreshUndo = bindUndo(byId("count-undo"), byId("count-redo"), () => album.list);
const credit = byId("count-credit");
let chosenId = null;
let before = [];
const described = {};

const chosen = () => photoWith(chosenId) ?? photos()[0];
const failures = () => photos().filter((photo) => statusOf(photo).error);

const opened = (async () => {
  await Promise.all([album.openAlbum(), modelsListed, results.openResults(chosen, redraw)]);
  const view = await store.get("view");
  if (view) {
    chosenId = view.chosenId;
    credit.value = view.credit;
    byId("count-layers").querySelector(`[value=${view.layer}]`).checked = true;
  }
  before = photos();
  album.list.addEventListener("change", followChange);
  modelMenu.addEventListener("change", results.catchUp);
  results.catchUp();
})();

const keepView = () => store.set("view", { chosenId, credit: credit.value, layer: chosenLayer() });

function choose(id) {
  chosenId = id;
  keepView();
  results.catchUp();
}

async function addNamed(files) {
  await opened;
  const added = [];
  for (const { file, name } of files) added.push(await album.newPhoto(file, name));
  if (added.length) album.list.change([...photos(), ...added]);
}

const addPhotos = (files) => addNamed(files.map((file) => ({ file, name: file.name })));

export const addDropped = (transfer) => droppedFiles(transfer).then(addNamed).catch(toast);

// Whatever changed comes into view, so that an undo is never unseen.
function followChange() {
  const earlier = new Map(before.map((photo) => [photo.id, photo]));
  const changed = photos().find((photo) => !isSame(photo, earlier.get(photo.id)));
  const place = before.findIndex(({ id }) => id === chosenId);
  before = photos();
  chosenId = (changed ?? photoWith(chosenId) ?? before[place] ?? before.at(-1))?.id;
  if (before.length) keepView();
  results.catchUp();
}

function redraw() {
  const photo = chosen();
  const mayUndo = album.list.canUndo || album.list.canRedo;
  byId("count-empty").hidden = Boolean(photo);
  byId("count-viewer").hidden = byId("count-side").hidden = !photo;
  byId("count-tools").hidden = !(photo || mayUndo);
  byId("count-clear-empty").hidden = Boolean(photo) || !mayUndo;
  byId("count-late").hidden = !results.isServerLate();
  refreshUndo();
  handOver.tellScenePage(photos());
  handOver.showUnapplied(photo);
  showOnStage(photo);
  showList(photo, choose);
  if (!photo) return;
  const { result, isFresh } = statusOf(photo);
  const { sample } = album.workOn(photo);
  showIfChanged("count-result", describe(photo));
  showIfChanged("count-check-text", [result && describeCheck(sample, result)].flat());
  for (const id of NEED_FIGURES) byId(id).disabled = !isFresh;
  for (const id of ["save-rows", "save-json"]) byId(id).disabled = !saving.areRowsReady();
  byId("count-to-scene").disabled = !result;
  byId("count-check").disabled = !result || result.check.is_outdated;
  byId("count-check").textContent = tilesChecked(sample) ? "Go on checking" : "Start checking";
  byId("count-check-again").hidden = !sample;
  byId("count-retry").hidden = !failures().length;
}

// A screen reader would read the same words out again.
function showIfChanged(id, nodes) {
  const markup = nodes.map((node) => node?.outerHTML).join("");
  if (described[id] !== markup) show(byId(id), nodes);
  described[id] = markup;
}

async function openWork(file) {
  const photo = chosen();
  const parsed = await new Response(file).json().catch(() => null);
  if (!parsed?.counted) throw new Error("not a work file");
  const { counted, scene, ...work } = parsed;
  await resurvey(counted, scene, work);
  if (counted.photo_sha256 !== statusOf(photo).result.row.photo_sha256)
    throw new Error(`it is about another photo (${counted.source}). Add that one, and choose it.`);
  const copy = await album.newPhoto(await album.fileOf(photo), photo.name);
  const { model } = counted;
  await results.keepCounted(copy.id, model, counted);
  album.list.change([...photos(), { ...copy, model, scene, work: { [model]: work } }]);
}

async function clearAll() {
  if (!confirm("Remove every photo, with all corrections and checks? This cannot be undone."))
    return;
  album.list.reset([]);
  results.forgetResults();
  credit.value = "";
  await store.clear();
}

const ACTIONS = {
  "count-to-scene": handOver.openOnScenePage,
  "count-check": async (photo) => {
    const { sample, draft } = album.workOn(photo);
    // Until a tile has been touched, the draw should go by the latest dots and regions.
    if (!tilesChecked(sample) && !draft) await drawSample(photo);
    chooseTool("tiles");
  },
  "count-check-again": (photo) => album.changeWork(photo, { sample: null, draft: null }),
  "count-remove": (photo) => album.list.change(photos().filter((other) => other !== photo)),
  "count-retry": () => failures().forEach(results.retry),
  "count-clear": clearAll,
  "count-clear-empty": clearAll,
  "save-picture": (photo) => saving.savePicture(photo, chosenLayer(), credit.value),
  "save-record": (photo) => saving.saveRecord(photo, credit.value),
  "save-work": saving.saveWork,
  "save-points": saving.savePoints,
  "save-rows": saving.saveRowsCsv,
  "save-json": saving.saveRowsJson,
};

for (const [id, act] of Object.entries(ACTIONS)) {
  byId(id).onclick = async ({ currentTarget: button }) => {
    if (button.classList.contains("busy")) return;
    button.classList.add("busy");
    try {
      await act(chosen());
    } catch (error) {
      toast(error);
    }
    button.classList.remove("busy");
  };
}
onFiles(byId("count-files"), addPhotos);
onFiles(byId("count-folder"), (files) => {
  const found = files.map((file) => ({ file, name: file.webkitRelativePath }));
  photosAmong(found).then(addNamed).catch(toast);
});
onFiles(byId("count-work-file"), ([file]) =>
  openWork(file).catch((error) => toast(new Error(`${file.name}: ${error.message}`))),
);
byId("count-layers").addEventListener("change", keepView);
credit.oninput = keepView;
addEventListener("photo-scene", ({ detail }) => opened.then(() => handOver.takeScene(detail)));
