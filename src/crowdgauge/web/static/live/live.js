import { getJson } from "../api.js";
import { byId, html, show, toast } from "../dom.js";
import { askToNotify, isSilenced, notificationState } from "./alarm.js";
import { CameraCard } from "./camera-card.js";
import { editCamera } from "./camera-form.js";
import { GroupCard } from "./group-card.js";
import { editGroup } from "./group-form.js";
import { sendAcknowledgements, showNotices } from "./notices.js";
import { testAlerts } from "./test-alerts.js";

const POLL_MS = 900;
const LOST_AFTER_MS = 4000;
const ALARM_AFTER_MS = 15000;
const walls = [
  { key: "groups", element: byId("live-groups"), Card: GroupCard, cards: new Map() },
  { key: "cameras", element: byId("live-wall"), Card: CameraCard, cards: new Map() },
];
let notices = [];
let heardAt = Date.now();
let askedAt = 0;
let isAsking = false;

const allCards = () => walls.flatMap(({ cards }) => [...cards.values()]);

function showWall(state) {
  heardAt = Date.now();
  notices = state.notices;
  sendAcknowledgements();
  for (const wall of walls) showCards(wall, state[wall.key]);
  const isEmpty = !allCards().length;
  byId("server-lost").hidden = true;
  byId("live-empty").hidden = !isEmpty;
  byId("live-tools").hidden = isEmpty;
  byId("live-troubles").hidden = !state.troubles.length;
  const troubles = state.troubles.map((trouble) => html("li", {}, trouble));
  if (byId("live-troubles").textContent !== state.troubles.join("")) {
    show(byId("live-troubles"), troubles);
  }
  if (!isEmpty) showWhatIsOff();
  showTrouble(allCards().filter(({ state }) => state !== "calm").length, showNotices(notices));
}

function showCards({ element, Card, cards }, rows) {
  for (const [name, card] of cards) {
    if (rows.some(({ source }) => source === name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  // Only cards on the screen, or near it, fetch their pictures.
  const isShown = !byId("live").hidden && !document.hidden;
  const inView = [...cards.values()].filter((card) => isShown && isNearScreen(card.element));
  const listed = rows.map((row) => {
    if (!cards.has(row.source)) cards.set(row.source, new Card(row.source));
    const card = cards.get(row.source);
    card.update(row, notices, inView.includes(card));
    return card;
  });
  listed
    .sort((a, b) => a.urgency - b.urgency)
    .forEach((card, place) => {
      const there = element.children[place] ?? null;
      if (there !== card.element) element.insertBefore(card.element, there);
    });
}

function isNearScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > -innerHeight / 2 && top < 1.5 * innerHeight;
}

function showWhatIsOff() {
  const off = [isSilenced() && "sound", notificationState() === "default" && "notifications"];
  const names = off.filter(Boolean).join(" and ");
  byId("live-arm").hidden = !names;
  if (names) byId("live-arm").textContent = `Turn on ${names}`;
}

function showTrouble(mark, notice) {
  Object.assign(byId("live-badge"), { textContent: mark || "", hidden: !mark });
  const title = notice ? `${notice} · crowdgauge` : "crowdgauge";
  document.title = mark ? `(${mark}) ${title}` : title;
}

// On its own clock, so that a request that hangs cannot leave old figures standing.
function checkForSilence() {
  const silentMs = Date.now() - heardAt;
  if (silentMs < LOST_AFTER_MS || !allCards().length) return;
  byId("server-lost").hidden = false;
  for (const card of allCards()) card.loseServer(notices);
  const loss = {
    id: `lost-${heardAt}`,
    source: "The server",
    level: "fault",
    status: "no_server",
    text: "it cannot be reached, so no alert can be shown",
    raised_utc: new Date(heardAt).toISOString(),
  };
  showTrouble("?", showNotices(silentMs < ALARM_AFTER_MS ? notices : [...notices, loss]));
}

async function tick() {
  checkForSilence();
  if (isAsking || Date.now() - askedAt < POLL_MS) return;
  [isAsking, askedAt] = [true, Date.now()];
  const state = await getJson("v1/wall", { timeoutMs: LOST_AFTER_MS }).catch(() => null);
  isAsking = false;
  if (state) showWall(state);
}

export function watchCameras() {
  const clicks = {
    "live-first-camera": editCamera,
    "live-add-camera": editCamera,
    "live-add-group": editGroup,
    "live-test": testAlerts,
    "live-arm": askToNotify,
    "live-full-screen": toggleFullScreen,
  };
  for (const [id, act] of Object.entries(clicks)) byId(id).onclick = () => act()?.catch(toast);
  byId("live-full-screen").hidden = !document.fullscreenEnabled;
  new Worker(new URL("tick.js", import.meta.url)).onmessage = tick;
  tick();
}

const toggleFullScreen = () =>
  document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen();
