// The work is a list of files. Each model's last answer is kept too, so that neither a reload nor
// going back to a model counts anything again.
import { getJson, request } from "../api.js";
import { modelMenu, modelsListed } from "../count/models.js";
import { byId, html, onFiles, range, show, toast, whole } from "../dom.js";
import { download, shortName } from "../downloads.js";
import { bindUndo, ownCopy, Store, Undoable } from "../store.js";
import { showParts } from "./parts.js";

const store = new Store("total");
let files, answer, asking;
let isDue = false;

const markOf = (file) => [file.name, file.size, file.lastModified].join();

async function addFiles(given) {
  await ready;
  const added = given.filter((file) => !files.value.some(({ mark }) => mark === markOf(file)));
  if (!added.length) return toast(new Error("Those files are in the list already."));
  try {
    const { bytes } = await getJson("v1/total/limits");
    if ([...files.value, ...added].reduce((sum, { size }) => sum + size, 0) > bytes)
      throw new Error(
        `The page takes ${bytes / 2 ** 20} MiB in all. For more, use the command: crowdgauge total.`,
      );
    const copies = await Promise.all(added.map(copyOf));
    const ids = copies.map(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
    await Promise.all(ids.map((id, n) => store.set(id, copies[n])));
    const listed = [...files.value];
    for (const [n, file] of added.entries()) {
      const name = unusedName(file.name, listed);
      listed.push({ id: ids[n], mark: markOf(file), name, size: file.size });
    }
    files.change(listed);
  } catch (error) {
    toast(new Error(`No file was added. ${error.message}`));
  }
}

const copyOf = (file) =>
  ownCopy(file).catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, drop the photos in it.`);
  });

// Phones give every photo one name, and the answer tells them apart by name.
function unusedName(name, listed, copy = 1) {
  const tried = copy > 1 ? name.replace(/(\.[^.]*)?$/, ` (${copy})$1`) : name;
  return listed.some((entry) => entry.name === tried) ? unusedName(name, listed, copy + 1) : tried;
}

const leaveOut = (names) => files.change(files.value.filter(({ name }) => !names.includes(name)));

// A total can take minutes, so none is started from another page, whose counts would wait for it.
async function update() {
  isDue = location.hash !== "#total";
  if (isDue) return;
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const question = files.value.map(({ id }) => id).join();
  draw(null);
  if (!question) return;
  try {
    const model = modelMenu.value;
    let kept = await store.get(`answer/${model}`);
    if (kept?.question !== question) {
      kept = { question, ...(await ask(model, signal)) };
      if (!signal.aborted) await store.set(`answer/${model}`, kept);
    }
    if (!signal.aborted) draw(kept);
  } catch (error) {
    if (!signal.aborted) draw(null, error);
  }
}

async function ask(model, signal) {
  const body = new FormData();
  body.set("model", model);
  for (const { id, name } of files.value) {
    const file = await store.get(id);
    if (!file) throw new Error(`${name} is no longer in this browser. Remove it, and add it again.`);
    body.append("image", file, name);
  }
  return (await request("v1/total/preview", { method: "POST", body, signal })).json();
}

function draw(newAnswer, error) {
  answer = newAnswer;
  const hasFiles = files.value.length > 0;
  const strays = error?.body?.not_joined ?? [];
  byId("total-empty").hidden = hasFiles;
  byId("total-side").hidden = !(hasFiles || files.canUndo || files.canRedo);
  byId("total-waiting").hidden = !hasFiles || Boolean(answer);
  for (const id of ["viewer", "result", "where", "downloads"]) byId(`total-${id}`).hidden = !answer;
  show(byId("total-waiting"), hasFiles && !answer && (error ? refusal(error, strays) : waiting()));
  show(byId("total-result"), answer && result(answer));
  show(
    byId("total-list"),
    files.value.map(({ name }) => fileLine(name, strays.includes(name))),
  );
  showParts(answer);
  refreshUndo();
}

const waiting = () => html("p", { class: "busy" }, "Joining and counting…");

function refusal(error, strays) {
  const removable = files.value.map(({ name }) => name).filter((name) => strays.includes(name));
  const button = (text, onclick) => html("button", { class: "primary", onclick }, text);
  return [
    html("h2", {}, "No total"),
    html("p", { class: "error", role: "alert" }, error.message),
    removable.length > 0 &&
      button(`Total without ${removable.length > 1 ? "them" : "it"}`, () => leaveOut(removable)),
    error.status !== 422 && button("Try again", update),
  ];
}

function result({ row, cautions }) {
  return [
    html("p", { class: "figure" }, whole(row.count), " ", html("small", {}, "people in all")),
    range(row) && html("p", {}, `90% range: ${range(row)}`),
    ...cautions.map((caution) => html("p", { class: "error" }, caution)),
    html("p", { class: "muted" }, `Counted with the ${row.model} model.`),
  ];
}

function fileLine(name, isStray) {
  return html(
    "li",
    {},
    html("span", { class: "total-name", title: name }, name),
    isStray && html("span", { class: "badge limit" }, "does not join"),
    html("button", { "aria-label": `Remove ${name}`, onclick: () => leaveOut([name]) }, "Remove"),
  );
}

async function clear() {
  if (!confirm("Remove these files and their total from this browser? This cannot be undone."))
    return;
  asking?.abort();
  await store.clear();
  files.reset([]);
}

const refreshUndo = bindUndo(byId("total-undo"), byId("total-redo"), () => files);
onFiles(byId("total-files"), addFiles);
byId("total").addEventListener("files", ({ detail }) => addFiles(detail));
byId("total-clear").onclick = clear;
const save = (suffix, content) =>
  download(`total.${shortName(answer.row.model)}.${suffix}`, content);
byId("total-csv").onclick = () => save("csv", answer.csv);
byId("total-json").onclick = () => save("json", JSON.stringify(answer.row, null, 2));
byId("total-picture").onclick = () =>
  save(
    "jpg",
    Uint8Array.from(atob(answer.marked), (letter) => letter.charCodeAt(0)),
  );

const opened = Undoable.open(store, "files", []);
const ready = Promise.all([opened, modelsListed]).then(([stored]) => {
  files = stored;
  files.addEventListener("change", update);
  modelMenu.addEventListener("change", update);
  addEventListener("hashchange", () => isDue && update());
  update();
});
