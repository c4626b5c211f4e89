// The photos in folders that were dropped or chosen, each as { file, name }.
import { postList } from "./results.js";

const asked = (ask) => new Promise(ask);

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ file: await asked((...then) => entry.file(...then)), name }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await asked((...then) => reader.readEntries(...then))).length;)
    found.push(...(await Promise.all(some.map(filesIn))).flat());
  return found;
}

// The server knows which names are photos, and their order.
export async function photosAmong(found) {
  const byName = new Map(found.map((one) => [one.name, one]));
  const names = await (await postList("photo-names", [...byName.keys()])).json();
  if (!names.length) throw new Error("That folder holds no photos.");
  return names.map((name) => byName.get(name));
}

// Call it during the drop, since the browser empties `transfer` afterwards.
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = dropped.filter(([entry]) => !entry?.isDirectory).map(([, file]) => file);
  const folders = dropped.filter(([entry]) => entry?.isDirectory).map(([entry]) => filesIn(entry));
  const inFolders = folders.length ? await photosAmong((await Promise.all(folders)).flat()) : [];
  return [...files.map((file) => ({ file, name: file.name })), ...inFolders];
}
