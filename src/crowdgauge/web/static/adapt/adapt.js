// The Adapt page: choosing a camera, taking its frames, and keeping up with the server.
import { getJson, pause, postJson, remove } from "../api.js";
import { byId, html } from "../dom.js";
import "./checking.js";
import "./factors.js";
import "./runs.js";
import { action, duration, plural, redraw, session } from "./shared.js";
import { retryUnsent } from "./unsent.js";

const POLL_MS = 1000;
const chooser = byId("adapt-camera");
const form = byId("adapt-take");
let isTokenRefused = false;

async function refresh() {
  if (location.hash !== "#adapt" || document.hidden || isTokenRefused) return;
  try {
    const names = await getJson("v1/adapting");
    const wanted = sessionStorage.getItem("adapt-camera");
    const camera = names.includes(wanted) ? wanted : (names[0] ?? null);
    redraw(chooser, names, () => names.map((name) => html("option", { value: name }, name)));
    byId("adapt-no-camera").hidden = names.length > 0;
    if (camera !== session.camera) session.choose(camera);
    if (chooser.value !== camera) chooser.value = camera;
    retryUnsent();
    if (camera) await session.read(getJson, "state");
  } catch (error) {
    // The banner above every page already says when the server is lost.
    isTokenRefused = error.status === 401;
  }
}

function draw() {
  const { camera, state } = session;
  byId("adapt-side").hidden = !camera;
  for (const card of [form, byId("adapt-correct")]) card.hidden = !state?.is_watched;
  byId("adapt-tune").hidden = !state;
  const taking = state?.taking;
  byId("adapt-plan").hidden = byId("adapt-start-taking").hidden = Boolean(taking);
  byId("adapt-taking").hidden = byId("adapt-stop-taking").hidden = !taking;
  if (!taking) return;
  const next = taking.waits_because ?? `The next is in ${duration(taking.next_in_s)}.`;
  byId("adapt-taking").textContent = `${plural(taking.frames_left, "frame")} to go. ${next}`;
}

chooser.onchange = () => {
  sessionStorage.setItem("adapt-camera", chooser.value);
  sessionStorage.removeItem("adapt-frame");
  session.choose(chooser.value);
  refresh();
};
form.onsubmit = action(async () => {
  const { frames, over_s: over } = form.elements;
  await session.change(postJson, "frames", { frames: +frames.value, over_s: +over.value });
  byId("adapt-take-one").focus();
});
byId("adapt-take-one").onclick = action(() => session.change(postJson, "frames", {}));
byId("adapt-stop-taking").onclick = action(async () => {
  await session.change(remove, "taking");
  byId("adapt-start-taking").focus();
});
session.addEventListener("change", draw);
addEventListener("hashchange", () => {
  isTokenRefused = false;
  refresh();
});

(async () => {
  for (;;) {
    await refresh();
    await pause(POLL_MS);
  }
})();
