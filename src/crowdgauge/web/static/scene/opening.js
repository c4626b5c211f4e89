// Bringing a photo, a camera or a scene file to the page, and saving what was made of it.
import { getJson, putJson, request } from "../api.js";
import { countPhoto } from "../counted.js";
import { byId } from "../dom.js";
import { download, stem } from "../downloads.js";
import { ownCopy } from "../store.js";
import { isSame } from "../values.js";
import { emptyScene, isBlank, toFile } from "./draft.js";
import { check } from "./measuring.js";
import { work } from "./work.js";

const cameraPath = (name) => `v1/cameras/${encodeURIComponent(name)}`;
const blankFor = ({ counted, view }) => emptyScene(counted.size, view);
const unlessBlank = (file) => (isBlank(file) ? null : file);
const say = (text) => (byId("scene-notice").textContent = text);
let openings = 0;

// What was on the page is put away at once, so that nothing is drawn into the wrong scene.
async function opening(subject, prepare) {
  const [turn, cameFrom] = [++openings, location.hash];
  location.hash = "scene";
  say("");
  byId("scene").classList.add("opening");
  try {
    const { picture, next } = await prepare();
    if (turn === openings) await work.open(subject, picture, next);
  } catch (error) {
    if (turn === openings && location.hash === "#scene") location.hash = cameFrom;
    throw error;
  } finally {
    if (turn === openings) byId("scene").classList.remove("opening");
  }
}

async function pictureOf(file, options) {
  const { counted, photo, view } = await countPhoto(file, options);
  return { file: await ownCopy(file), counted, photo, view };
}

// The scene stays on another photo of its shape, which may be a later one of the same view.
export const openLoosePhoto = (file) =>
  opening({ kind: "loose" }, async () => {
    const picture = await pictureOf(file);
    async function next(stored) {
      const fresh = { scene: blankFor(picture) };
      if (!stored || (isBlank(stored.scene) && !stored.scene.ground)) return fresh;
      const { faults } = await check({ image_size: stored.scene.image_size }, picture);
      if (faults.length) say("This photo has another shape. Undo brings the earlier scene back.");
      else say("The scene is kept from the earlier photo. “Start afresh” empties it.");
      return faults.length ? fresh : stored;
    }
    return { picture, next };
  });

export const editPhotoScene = ({ id, file, scene, counted, corrections }) =>
  opening({ kind: "photo", id }, async () => {
    const body = new FormData();
    body.set("image", file);
    const layers = await getJson("v1/work/photo", { method: "POST", body });
    const picture = { file, counted, corrections, ...layers };
    const told = await work.note({ kind: "photo", id });
    await work.note({ kind: "photo", id }, { scene });
    const next = (stored) =>
      stored && isSame(told?.scene, scene) ? stored : { scene: scene ?? blankFor(picture) };
    return { picture, next };
  });

export const editCameraScene = (name) =>
  opening({ kind: "camera", id: name }, async () => {
    const subject = { kind: "camera", id: name };
    const served = await getJson(`${cameraPath(name)}/scene.json`);
    const own = (await getJson("v1/setup")).cameras.find((camera) => camera.name === name)?.model;
    const models = [...byId("model").options].map(({ value }) => value);
    const model = models.find((one) => one === own);
    const frame = await (await request(`${cameraPath(name)}/frame.jpg`)).blob();
    const picture = await pictureOf(new File([frame], `${name}.jpg`), { model });
    const before = await work.note(subject);
    async function next(stored) {
      const isEdited = stored && !isSame(toFile(stored.scene), before?.file);
      if (isEdited && isSame(served, before?.served)) return stored;
      if (isEdited) say("The camera's scene has changed. Undo brings your unsaved edits back.");
      const scene = served ?? blankFor(picture);
      await work.note(subject, { served, file: toFile(scene) });
      return { scene };
    }
    return { picture, next };
  });

export async function loadScene(file) {
  try {
    const scene = JSON.parse(await file.text());
    if (!scene?.image_size) throw new SyntaxError();
    // A scene whose floor or zones are refused is opened all the same, to be put right here.
    const { unusable } = await check(scene, work.picture);
    if (unusable) throw new Error(unusable.replace(/^scene: /, ""));
    work.replaceScene(scene, { fileName: file.name });
    say("");
  } catch (error) {
    const cause = error instanceof SyntaxError ? "this is not a scene file" : error.message;
    throw new Error(`${file.name}: ${cause}`);
  }
}

export function startAfresh() {
  work.replaceScene(blankFor(work.picture), { fileName: null });
  say("Undo brings the earlier scene back.");
}

export async function recount() {
  const { subject, picture } = work;
  const { counted } = await countPhoto(picture.file, { withPhoto: false });
  if (picture === work.picture) await work.changePicture(subject, { counted });
}

export function downloadScene(file, version) {
  const name = work.history.value.fileName ?? `${stem(work.picture.file.name)}.scene.json`;
  download(name, `${JSON.stringify({ ...file, version }, null, 1)}\n`);
}

export async function putInForce(file) {
  const { subject } = work;
  const path = `${cameraPath(subject.id)}/scene.json`;
  const question = "This camera's scene has been changed since you opened it. Replace it?";
  const hasChanged = !isSame(await getJson(path), (await work.note(subject))?.served);
  if (hasChanged && !confirm(question)) return;
  await putJson(path, file);
  await work.note(subject, { served: await getJson(path), file });
}

export const isInForce = async () =>
  isSame(toFile(work.scene), (await work.note(work.subject))?.file);

// The Count page keeps each photo's scene, and is told of every edit that can be used.
export async function tellCountPage(subject, file) {
  const scene = unlessBlank(file);
  if (isSame((await work.note(subject))?.scene ?? null, scene)) return;
  dispatchEvent(new CustomEvent("photo-scene", { detail: { id: subject.id, scene } }));
  await work.note(subject, { scene });
}

// Edits that the Count page lacks, because of a fault or because the server has not answered.
export async function hasUnappliedEdits({ id, scene }) {
  const subject = { kind: "photo", id };
  const [draft, told] = [await work.draftOf(subject), await work.note(subject)];
  // After an undo on the Count page, its scene is the newer one.
  if (!draft || !isSame(told?.scene ?? null, scene)) return false;
  return Boolean(draft.drawing) || !isSame(unlessBlank(toFile(draft.scene)), scene);
}

addEventListener("photo-scene-undone", async ({ detail: { id, scene } }) => {
  if (!work.is({ kind: "photo", id })) return;
  await work.note(work.subject, { scene });
  work.replaceScene(scene ?? blankFor(work.picture));
});
addEventListener("photo-recounted", ({ detail: { id, counted, corrections } }) =>
  work.changePicture({ kind: "photo", id }, { counted, corrections }),
);
addEventListener("photo-removed", ({ detail: { id } }) => work.forget({ kind: "photo", id }));
