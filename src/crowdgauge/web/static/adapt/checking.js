// The stored frames, and the one whose dots are being corrected.
import { getJson, remove, request } from "../api.js";
import { byId, html, show, toast } from "../dom.js";
import { DOT_HINT, DotEditor } from "../dots.js";
import { download } from "../downloads.js";
import { Store, Undoable, bindUndo } from "../store.js";
import { Viewer } from "../viewer.js";
import { action, pathOf, plural, redraw, session, when } from "./shared.js";
import { keyOf, saveLabels, sendUnsent, unsentLabels } from "./unsent.js";

const histories = new Store("adapt");
const viewer = new Viewer(byId("adapt-viewer"));
const editor = new DotEditor(viewer, (points) => open.doc.change({ ...open.doc.value, points }));
const refreshUndo = bindUndo(byId("adapt-undo"), byId("adapt-redo"), () => open?.doc);
let open = null; // { camera, id, doc, url }
let opening = null;

const frames = () => session.state?.frames ?? [];
const place = () => frames().findIndex(({ id }) => id === open?.id);
const isChecked = ({ state }) => state === "checked";

async function openFrame(id) {
  const { camera } = session;
  const turn = (opening = {});
  try {
    const unsent = await unsentLabels(camera, id);
    const [{ size, points, state }, photo] = await Promise.all([
      getJson(pathOf(camera, `frames/${id}/labels`)),
      request(pathOf(camera, `frames/${id}/photo.jpg`)).then((answer) => answer.blob()),
    ]);
    const labels = unsent ?? { points, state };
    const doc = await Undoable.open(histories, keyOf(camera, id), labels);
    // Another browser has changed it since, so this one's undo steps no longer apply.
    if (JSON.stringify(doc.value) !== JSON.stringify(labels)) doc.reset(labels);
    if (turn !== opening || camera !== session.camera) return doc.close();
    closeFrame();
    open = { camera, id, doc, url: URL.createObjectURL(photo) };
    sessionStorage.setItem("adapt-frame", id);
    viewer.setPhoto(open.url, ...size);
    editor.set(doc.value.points);
    doc.addEventListener("change", () => {
      editor.set(doc.value.points);
      saveLabels(camera, id, doc.value);
      draw();
    });
    draw();
  } finally {
    if (turn === opening) opening = null;
  }
}

function closeFrame() {
  if (!open) return;
  open.doc.close();
  URL.revokeObjectURL(open.url);
  open = null;
}

function followState() {
  if (open && (open.camera !== session.camera || place() < 0)) closeFrame();
  draw();
  if (open || opening || !frames().length) return;
  const last = Number(sessionStorage.getItem("adapt-frame"));
  const resumed = last && frames().find(({ id }) => id >= last);
  openFrame((resumed || frames().find((frame) => !isChecked(frame)) || frames()[0]).id).catch(
    toast,
  );
}

function draw() {
  for (const part of ["tools", "viewer", "hint"]) byId(`adapt-${part}`).hidden = !open;
  byId("adapt-empty").hidden = Boolean(open);
  byId("adapt-stored").hidden = !frames().length;
  const checked = frames().filter(isChecked).length;
  byId("adapt-tally").textContent =
    `${checked} checked, ${frames().length - checked} still model-labelled.`;
  redraw(byId("adapt-frames"), [frames().map(({ id, state }) => [id, state]), open?.id], () =>
    frames().map(frameButton),
  );
  if (!open) return;
  const labels = open.doc.value;
  const title = `Frame ${place() + 1} of ${frames().length}`;
  redraw(byId("adapt-frame"), [title, open.id, labels.points.length, labels.state], () => [
    html("strong", {}, `${title}: ${plural(labels.points.length, "person", "people")} `),
    html("span", { class: `badge ${labels.state}` }, labels.state),
    html("span", { class: "muted" }, ` ${when(frames()[place()].utc)}`),
  ]);
  byId("adapt-check").textContent = isChecked(labels) ? "Mark as not checked" : "Mark as checked";
  byId("adapt-check").classList.toggle("primary", !isChecked(labels));
  refreshUndo();
}

function frameButton({ id, state }, index) {
  const properties = {
    class: state,
    "aria-label": `Frame ${index + 1}, ${state}`,
    "aria-current": id === open?.id && "true",
    onclick: action(async () => {
      await openFrame(id);
      byId("adapt-tools").scrollIntoView({ block: "nearest" });
    }),
  };
  return html("button", properties, index + 1);
}

async function toggleChecked({ detail: clicks }) {
  if (clicks > 1) return; // a double click must not pass the next frame unseen
  const labels = open.doc.value;
  open.doc.change({ ...labels, state: isChecked(labels) ? "model-labelled" : "checked" });
  const others = [...frames().slice(place() + 1), ...frames().slice(0, place())];
  const next = others.find((frame) => !isChecked(frame));
  if (next && !isChecked(labels)) await openFrame(next.id);
}

async function deleteFrames(question, rest, ids) {
  if (!confirm(question)) return;
  const { camera } = session;
  await session.change(remove, rest);
  for (const id of ids) await histories.delete(keyOf(camera, id));
}

const step = (way) => action(() => openFrame(frames().at((place() + way) % frames().length).id));

byId("adapt-previous").onclick = step(-1);
byId("adapt-next").onclick = step(1);
byId("adapt-check").onclick = action(toggleChecked);
byId("adapt-check").onkeydown = ({ key, repeat }) => !(repeat && key === "Enter");
byId("adapt-delete-frame").onclick = action(() =>
  deleteFrames("Delete this frame and its dots for good?", `frames/${open.id}`, [open.id]),
);
byId("adapt-delete-frames").onclick = action(() =>
  deleteFrames(
    `Delete ${plural(frames().length, "frame")} for good, with their dots? Fine-tuned models stay.`,
    "frames",
    frames().map(({ id }) => id),
  ),
);
byId("adapt-download").onclick = action(async () => {
  await sendUnsent();
  const answer = await request(pathOf(session.camera, "frames.zip"));
  download(`${session.camera} frames.zip`, await answer.blob());
});
show(
  byId("adapt-hint"),
  html(
    "strong",
    {},
    "Give every head one dot, half-hidden ones too, then mark the frame as checked. ",
  ),
  DOT_HINT,
);
session.addEventListener("change", followState);
