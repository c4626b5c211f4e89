// The photos on the Count page and the work on them, as this browser keeps them.
//
// What the user did is one undoable list of { id, name, scene, work: { [model]: { corrections,
// sample, draft } } }. What is large, or comes from the server, lies beside it under "id/...".
import { Store, Undoable, ownCopy } from "../store.js";
import { modelMenu } from "./models.js";

const LARGEST_COPY_BYTES = 2 ** 28;
// Another tab may be adding photos that are not in the list yet.
const ORPHAN_AGE_MS = 600_000;

export const store = new Store("count");
export let list = null;

export async function openAlbum() {
  list = await Undoable.open(store, "photos", []);
  const listed = new Set(list.everyValue.flat().map(({ id }) => id));
  for (const key of await store.keys()) {
    const [id, part] = key.split("/");
    if (part && !listed.has(id) && Date.now() - parseInt(id) > ORPHAN_AGE_MS) store.delete(key);
  }
}

export const photos = () => list?.value ?? [];

export const photoWith = (id) => photos().find((photo) => photo.id === id);

// A photo that was opened with a work file stays with that file's model.
export const modelOf = (photo) => photo.model ?? modelMenu.value;

export const workOn = (photo, model = modelOf(photo)) => photo.work[model] ?? {};

export async function fileOf(photo) {
  const file = await store.get(`${photo.id}/file`);
  if (!file) throw new Error(`${photo.name}: ${photo.fault ?? "this browser has lost it"}`);
  return file;
}

export async function newPhoto(file, name) {
  const id = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const photo = { id, name, scene: null, work: {} };
  if (file.size > LARGEST_COPY_BYTES) return { ...photo, fault: "too large for a photo" };
  const copy = await ownCopy(file).catch(() => null);
  if (!copy) return { ...photo, fault: "it cannot be read. Remove it, and add it again." };
  await store.set(`${id}/file`, copy);
  return photo;
}

export function changePhoto(id, changes, options) {
  const changed = photos().map((photo) => (photo.id === id ? { ...photo, ...changes } : photo));
  return list.change(changed, options);
}

export function changeWork(photo, changes) {
  const work = { ...photo.work, [modelOf(photo)]: { ...workOn(photo), ...changes } };
  return changePhoto(photo.id, { work });
}

// What the server needs besides `counted`, in the shape of a work file.
export function statedWork(photo, model = modelOf(photo)) {
  const { corrections, sample } = workOn(photo, model);
  return { scene: photo.scene, corrections, sample: sample ?? undefined };
}

export const countedOf = (photo, model = modelOf(photo)) =>
  store.get(`${photo.id}/counted/${model}`);

export const workText = async (photo, model = modelOf(photo)) =>
  JSON.stringify({ counted: await countedOf(photo, model), ...statedWork(photo, model) });
