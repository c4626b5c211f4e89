import { getJson, pause } from "../api.js";
import { CameraCard, isFullySeen } from "./camera-card.js";
import { byId } from "../dom.js";

const POLL_MS = 1000;
const LOST_AFTER_MS = 4000;
const cards = new Map();
let heardAt = Date.now();

function showCameras(rows) {
  heardAt = Date.now();
  byId("server-lost").hidden = true;
  byId("live-empty").hidden = rows.length > 0;
  for (const [name, card] of cards) {
    if (rows.some(({ camera }) => camera === name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  for (const row of rows) {
    if (!cards.has(row.camera)) {
      cards.set(row.camera, new CameraCard(row.camera));
      byId("live-wall").append(cards.get(row.camera).element);
    }
    cards.get(row.camera).update(row, !byId("live").hidden && !document.hidden);
  }
  const troubled = rows.filter(
    (row) => !isFullySeen(row) || Object.keys(row.standing_alerts).length,
  );
  showTrouble(troubled.length || "");
}

function showTrouble(mark) {
  Object.assign(byId("live-badge"), { textContent: mark, hidden: !mark });
  document.title = mark ? `(${mark}) crowdgauge` : "crowdgauge";
}

// On its own clock, so that a request that hangs cannot leave old figures standing.
function checkForSilence() {
  if (Date.now() - heardAt < LOST_AFTER_MS || !cards.size) return;
  byId("server-lost").hidden = false;
  for (const card of cards.values()) card.loseServer();
  showTrouble("?");
}

export async function watchCameras() {
  setInterval(checkForSilence, POLL_MS / 2);
  for (;;) {
    await getJson("v1/cameras", { timeoutMs: LOST_AFTER_MS }).then(showCameras, checkForSilence);
    await pause(POLL_MS);
  }
}
