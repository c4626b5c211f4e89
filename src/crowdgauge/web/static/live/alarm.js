// The sound and the browser's notifications.
const TUNES = {
  limit: { notesHz: [988, 740, 988, 740], everyMs: 2000 },
  warning: { notesHz: [660, 880], everyMs: 5000 },
  fault: { notesHz: [523, 392], everyMs: 5000 },
  ended: { notesHz: [660], everyMs: 30000 },
};
const NOTE_S = 0.2;
const shown = new Map();
let audio = null;
let soundedAt = -Infinity;

// Browsers play no sound until the user has clicked or typed on the page.
export function isSilenced() {
  audio ??= new AudioContext();
  return audio.state !== "running";
}

for (const type of ["click", "keydown"]) addEventListener(type, () => audio?.resume(), true);

export function sound(tune, isNew = true) {
  const { notesHz, everyMs } = TUNES[tune];
  if (isSilenced() || !(isNew || performance.now() - soundedAt >= everyMs)) return;
  soundedAt = performance.now();
  notesHz.forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_S;
    const note = new OscillatorNode(audio, { frequency, type: "triangle" });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setTargetAtTime(0.6, start, 0.005).setTargetAtTime(0, start + 0.8 * NOTE_S, 0.01);
    note.connect(volume).connect(audio.destination);
    note.start(start);
    note.stop(start + NOTE_S);
  });
}

// "granted", "denied", "default", or null where the page's address rules them out.
export const notificationState = () =>
  isSecureContext && window.Notification ? Notification.permission : null;

export async function askToNotify() {
  if (notificationState() === "default") await Notification.requestPermission();
}

export function notify(id, title, body) {
  if (notificationState() !== "granted") return null;
  try {
    const notification = new Notification(title, { body, tag: id, requireInteraction: true });
    notification.onclick = () => {
      focus();
      location.hash = "live";
    };
    return notification;
  } catch {
    return null; // phones have the permission, but show none from a page
  }
}

// Shows each of these once, and takes back those that are no longer listed. True if one is new.
export function notifyOf(notifications) {
  for (const [id, notification] of shown) {
    if (notifications.some((one) => one.id === id)) continue;
    notification?.close();
    shown.delete(id);
  }
  const fresh = notifications.filter(({ id }) => !shown.has(id));
  for (const { id, title, body } of fresh) shown.set(id, notify(id, title, body));
  return fresh.length > 0;
}
