// A photo's scene is drawn on the Scene page, and kept here. Events keep the two pages in step.
import { pause } from "../api.js";
import { byId, show } from "../dom.js";
import { editPhotoScene, hasUnappliedEdits } from "../scene/scene.js";
import { isSame } from "../values.js";
import { changePhoto, countedOf, fileOf, modelOf, photoWith, workOn } from "./album.js";
import { statusOf } from "./results.js";

const APPLYING_MS = 1000;
const UNAPPLIED =
  "its latest changes on the Scene page are not in these figures. " +
  "Choose “Draw zones on this one”, and put them right or undo them.";

const told = new Map(); // id -> { scene, model, corrections }, as the Scene page may know them

const tell = (type, detail) => dispatchEvent(new CustomEvent(type, { detail }));

export async function openOnScenePage(photo) {
  const [file, counted] = [await fileOf(photo), await countedOf(photo)];
  const { id, scene } = photo;
  await editPhotoScene({ id, file, scene, counted, corrections: workOn(photo).corrections });
}

// A file that lacked a region just drawn would hold a wrong count.
export async function checkScenesApplied(photos) {
  for (const photo of photos)
    if (await hasUnappliedEdits(photo)) throw new Error(`${photo.name}: ${UNAPPLIED}`);
}

let asked = {}; // { id, scene }
addEventListener("hashchange", () => showUnapplied(photoWith(asked.id), true));

export async function showUnapplied(photo, isAskedAfresh = false) {
  if (!photo || (!isAskedAfresh && asked.id === photo.id && asked.scene === photo.scene)) return;
  const mine = (asked = { id: photo.id, scene: photo.scene });
  show(byId("count-unapplied"));
  await pause(APPLYING_MS);
  const isUnapplied = await hasUnappliedEdits(photo);
  if (asked === mine) show(byId("count-unapplied"), isUnapplied && `Not up to date: ${UNAPPLIED}`);
}

export function takeScene({ id, scene }) {
  if (!photoWith(id) || isSame(photoWith(id).scene, scene)) return;
  const copy = structuredClone(scene);
  told.set(id, { ...told.get(id), scene: copy });
  changePhoto(id, { scene: copy }, { group: `scene of ${id}` });
}

export function tellScenePage(photos) {
  const ids = new Set(photos.map(({ id }) => id));
  for (const id of told.keys()) if (!ids.has(id) && told.delete(id)) tell("photo-removed", { id });
  for (const photo of photos) {
    const { id, scene } = photo;
    const { corrections } = workOn(photo);
    const model = statusOf(photo).isCounted ? modelOf(photo) : null;
    const before = told.get(id);
    told.set(id, { scene, model, corrections });
    if (!before) continue;
    if (!isSame(scene, before.scene)) tell("photo-scene-undone", { id, scene });
    if (model && (model !== before.model || !isSame(corrections, before.corrections)))
      countedOf(photo, model).then((counted) =>
        tell("photo-recounted", { id, counted, corrections }),
      );
  }
}
