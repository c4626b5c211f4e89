// Labels wait in this browser until the server has them, so a lost connection costs no work.
import { putJson } from "../api.js";
import { byId } from "../dom.js";
import { Store } from "../store.js";
import { action, session } from "./shared.js";

const waiting = new Store("adapt-unsent");
const notice = byId("adapt-unsent");
let turns = Promise.resolve();
let isRefused = false;

export const keyOf = (camera, frame) => JSON.stringify([camera, frame]);

export const unsentLabels = (camera, frame) => waiting.get(keyOf(camera, frame));

export async function saveLabels(camera, frame, labels) {
  await waiting.set(keyOf(camera, frame), labels);
  await sendUnsent().catch(() => {});
}

// One at a time, so that an older version never arrives after a newer one.
export function sendUnsent() {
  const turn = turns.then(sendAll);
  turns = turn.then(
    () => report(null),
    (error) => report(error),
  );
  return turn;
}

// A refusal, such as a missing token, is not tried again unasked.
export const retryUnsent = () => isRefused || sendUnsent().catch(() => {});

async function sendAll() {
  for (const key of await waiting.keys()) {
    const [camera, frame] = JSON.parse(key);
    const labels = await waiting.get(key);
    if (!labels) continue;
    await session.change(putJson, `frames/${frame}/labels`, labels, camera).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (JSON.stringify(await waiting.get(key)) === JSON.stringify(labels))
      await waiting.delete(key);
  }
}

function report(error) {
  isRefused = Boolean(error?.status);
  notice.hidden = !error;
  const text = "Your dots are kept in this browser, but are not saved on the server yet.";
  if (error) notice.firstElementChild.textContent = `${text} ${error.message}`;
}

notice.querySelector("button").onclick = action(sendUnsent);
