// The banner that stands on every page until each of its notices has been acknowledged.
import { putJson } from "../api.js";
import { byId, html, show, toast } from "../dom.js";
import { isSilenced, notifyOf, sound } from "./alarm.js";
import { FAULTS, clock, sentence } from "./words.js";

const BY_URGENCY = ["limit", "warning", "fault", "ended"];
const acknowledged = new Set();
const unsent = new Set();
let latest = [];
let drawn = "";

const kindOf = (notice) => (notice.cleared_utc ? "ended" : notice.level);
const urgency = (notice) =>
  10 * BY_URGENCY.indexOf(kindOf(notice)) + BY_URGENCY.indexOf(notice.level);
const placeOf = ({ source, zone }) => (zone == null ? source : `${source}: ${zone}`);
const headingOf = ({ level, status }) =>
  (level === "fault" ? (FAULTS[status]?.[0] ?? "Not seen") : level).toUpperCase();

function detailOf({ text, raised_utc: raised, cleared_utc: cleared }) {
  const when = cleared ? `From ${clock(raised)} to ${clock(cleared)}` : `Since ${clock(raised)}`;
  return `${sentence(text)} ${when}.`;
}

// Returns the words for the tab's title.
export function showNotices(notices = latest) {
  latest = notices;
  const waiting = notices
    .filter((notice) => !notice.acknowledged_utc && !acknowledged.has(notice.id))
    .sort((a, b) => urgency(a) - urgency(b) || b.raised_utc.localeCompare(a.raised_utc));
  const titleOf = (notice) => `${headingOf(notice)} ${placeOf(notice)}`;
  const isNew = notifyOf(
    waiting.map((notice) => ({ id: notice.id, title: titleOf(notice), body: detailOf(notice) })),
  );
  // Drawn only on a change, so that a click never lands on a button that was just replaced.
  if (drawn !== (drawn = JSON.stringify(waiting))) draw(waiting);
  if (!waiting.length) return null;
  sound(kindOf(waiting[0]), isNew);
  byId("notice-silent").hidden = !isSilenced();
  return kindOf(waiting[0]) === "ended" ? null : titleOf(waiting[0]);
}

function draw(waiting) {
  const byPlace = new Map();
  for (const notice of waiting) {
    byPlace.set(placeOf(notice), [...(byPlace.get(placeOf(notice)) ?? []), notice]);
  }
  byId("notices").hidden = !waiting.length;
  show(byId("notice-list"), [...byPlace.values()].map(lineFor));
  Object.assign(byId("notice-all"), {
    hidden: byPlace.size < 2,
    textContent: `Acknowledge all ${byPlace.size}`,
    onclick: () => acknowledge(waiting),
  });
}

// One line for a place. Its most urgent notice speaks for the others.
function lineFor(notices) {
  const [notice] = notices;
  return html(
    "li",
    { class: kindOf(notice) },
    html("strong", { class: "level" }, headingOf(notice), notice.cleared_utc && " ENDED"),
    html("p", {}, html("strong", {}, placeOf(notice)), " ", html("span", {}, detailOf(notice))),
    html("button", { onclick: () => acknowledge(notices) }, "Acknowledge"),
  );
}

// It is silenced here at once, and sent until the server has it.
async function acknowledge(notices) {
  for (const { id, status } of notices) {
    acknowledged.add(id);
    if (status !== "no_server") unsent.add(id);
  }
  showNotices();
  await sendAcknowledgements();
  if (unsent.size) toast(new Error("It will be recorded once the server can be reached."));
}

export async function sendAcknowledgements() {
  const send = (id) =>
    putJson(`v1/notices/${id}/acknowledgement`).then(
      () => unsent.delete(id),
      ({ status }) => status === 404 && unsent.delete(id),
    );
  await Promise.all([...unsent].map(send));
}

// The page makes room, so that the banner hides nothing for good.
new ResizeObserver(() =>
  document.body.style.setProperty("--notices-height", `${byId("notices").offsetHeight}px`),
).observe(byId("notices"));
