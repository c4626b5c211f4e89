import { getJson, request } from "../api.js";
import { byId, html, levelBadge, show, toast } from "../dom.js";
import { download } from "../downloads.js";
import { MEASURES } from "../measures.js";
import { SeriesChart } from "./chart.js";
import { duration, moment, seconds } from "./words.js";

const REFRESH_MS = 10_000;
const TIMEOUT_MS = 60_000;
const SHORTEST_S = 10;
const ALERTS_AT_FIRST = 50;

const part = (name) => byId(`history-${name}`);
const isOpen = () => location.hash === "#history";
const iso = (at) => new Date(1000 * at).toISOString();

// `period` is in the routes' terms: `last_s`, `since` and `until`, or nothing for all of it.
const view = {
  measure: "",
  period: { last_s: 3600 },
  ...JSON.parse(sessionStorage.getItem("history")),
};
let shown = null;
let charts = [];
let loading = null;
let showsAllAlerts = false;

export function showHistoryOf(camera) {
  view.camera = camera;
  if (isOpen()) load();
  else location.hash = "history";
}

function change(wishes) {
  Object.assign(view, wishes);
  showsAllAlerts = false;
  load();
}

function zoomTo(since, until) {
  const length = Math.max(SHORTEST_S, until - since);
  const end = Math.ceil((since + until + length) / 2);
  const start = Math.max(0, Math.floor(end - length));
  const reachesNow = end >= Date.now() / 1000;
  change({ period: reachesNow ? { last_s: end - start } : { since: iso(start), until: iso(end) } });
}

const cameraPath = (ending, query) =>
  `v1/cameras/${encodeURIComponent(view.camera)}/${ending}?${new URLSearchParams(query)}`;

async function load({ isRefresh = false } = {}) {
  const turn = (loading = {});
  part("results").ariaBusy = !isRefresh;
  try {
    const names = await getJson("v1/history", { timeoutMs: TIMEOUT_MS });
    if (turn !== loading) return;
    part("empty").hidden = names.length > 0;
    part("body").hidden = !names.length;
    if (!names.includes(view.camera)) view.camera = names[0];
    sessionStorage.setItem("history", JSON.stringify(view));
    offer(part("camera"), new Map(names.map((name) => [name, name])), view.camera);
    const query = { ...view.period, ...(view.measure && { measure: view.measure }) };
    const answer =
      view.camera && (await getJson(cameraPath("series", query), { timeoutMs: TIMEOUT_MS }));
    if (turn !== loading) return;
    shown = answer;
    showFault(null);
    if (shown) showAll();
  } catch (error) {
    if (turn !== loading) return;
    part("body").hidden = false;
    showFault(error);
  }
  loading = null;
  part("results").ariaBusy = false;
}

// Figures of another camera or period must not stay up under this one's name.
function showFault(error) {
  Object.assign(part("fault"), { hidden: !error, textContent: error?.message ?? "" });
  part("results").hidden = Boolean(error);
}

function offer(select, choices, chosen) {
  const values = [...select.options].map(({ value }) => value);
  if (JSON.stringify(values) !== JSON.stringify([...choices.keys()])) {
    select.replaceChildren(...[...choices].map(([value, text]) => new Option(text, value)));
  }
  select.value = chosen;
}

function showAll() {
  const measures = MEASURES.filter(({ key }) => [view.measure, ...shown.measures].includes(key));
  const choices = [["", "Main figures"], ...measures.map(({ key, name }) => [key, name])];
  offer(part("measure"), new Map(choices), view.measure);
  for (const end of ["since", "until"]) {
    if (part(end) !== document.activeElement) part(end).value = localText(shown[end]);
  }
  for (const button of part("presets").children) {
    button.ariaPressed =
      !view.period.since && button.dataset.seconds === `${view.period.last_s ?? ""}`;
  }
  part("step").textContent = `highest reading in every ${duration(shown.step_s)}`;
  part("report-all").hidden = part("camera").length < 2;
  showCharts();
  showAlerts();
}

function localText(utc) {
  const date = new Date(utc);
  return new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 19);
}

function showCharts() {
  const period = [seconds(shown.since), seconds(shown.until)];
  const [earlier, width] = [charts, part("charts").clientWidth];
  charts = shown.places.map((series) => new SeriesChart(series, period, shown.episodes, zoomTo));
  // Drawn before they are put in, so that the page keeps its height and its place.
  for (const chart of charts) chart.draw(width);
  const none = !charts.length && html("p", {}, "There is no such figure in this period.");
  show(part("charts"), ...charts.map(({ element }) => element), none);
  for (const chart of earlier) chart.destroy();
}

function showAlerts() {
  const { episodes } = shown;
  const listed = episodes.slice(showsAllAlerts ? 0 : -ALERTS_AT_FIRST).reverse();
  part("alerts-title").textContent =
    `${episodes.length.toLocaleString()} alert${episodes.length === 1 ? "" : "s"} in this period`;
  part("more").hidden = listed.length === episodes.length;
  show(part("alerts"), listed.map(alertLine));
}

function alertLine({ zone, level, reason, raised, cleared, acknowledged, was_withdrawn }) {
  const [since, until] = [seconds(raised), seconds(cleared ?? shown.until)];
  const margin = Math.max(60, (until - since) / 2);
  const zoom = () => {
    zoomTo(since - margin, until + margin);
    scrollTo(0, 0);
  };
  const ending = was_withdrawn ? "Withdrawn" : "Cleared";
  return html(
    "li",
    {},
    html("button", { class: "link", onclick: zoom }, moment(since)),
    levelBadge(level),
    html("span", {}, html("strong", {}, zone), `: ${reason}`),
    html(
      "span",
      { class: "muted" },
      cleared ? `${ending} after ${duration(until - since)}. ` : "Not cleared. ",
      acknowledged ? `Acknowledged ${moment(seconds(acknowledged))}.` : "Not acknowledged.",
    ),
  );
}

function onDownload(name, pathAndName) {
  const button = part(name);
  button.onclick = async () => {
    const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
    const query = { since: shown.since, until: shown.until, time_zone: timeZone };
    const [path, fileName] = pathAndName(query);
    const day = localText(shown.since).slice(0, 10);
    button.classList.toggle("busy", (button.disabled = true));
    await request(path)
      .then(async (response) => download(`${day} ${fileName}`, await response.blob()))
      .catch(toast);
    button.classList.toggle("busy", (button.disabled = false));
  };
}

const decimal = (0.5).toLocaleString().includes(",") ? "comma" : "point";
const reportPath = (query) => `v1/report.html?${new URLSearchParams(query)}`;
onDownload("report", (query) => [
  reportPath({ ...query, camera: view.camera }),
  `${view.camera} report.html`,
]);
onDownload("report-all", (query) => [reportPath(query), "report.html"]);
onDownload("alerts-csv", (query) => [
  cameraPath("alerts.csv", { ...query, decimal }),
  `${view.camera} alerts.csv`,
]);
onDownload("figures-csv", (query) => [
  cameraPath("figures.csv", { ...query, decimal, step: part("csv-step").value }),
  `${view.camera} figures.csv`,
]);

part("camera").onchange = ({ target }) => change({ camera: target.value });
part("measure").onchange = ({ target }) => change({ measure: target.value });
part("since").onchange = part("until").onchange = () => {
  const [since, until] = ["since", "until"].map((end) => seconds(part(end).value));
  if (since >= until) showFault(new Error("The period must start before it ends."));
  else if (since >= 0 && until) change({ period: { since: iso(since), until: iso(until) } });
};
for (const button of part("presets").children) {
  const { seconds: length } = button.dataset;
  button.onclick = () => change({ period: length ? { last_s: Number(length) } : {} });
}
for (const button of part("moves").children) {
  const { shift = 0, zoom = 1 } = button.dataset;
  button.onclick = () => {
    if (!shown) return;
    const [since, until] = [seconds(shown.since), seconds(shown.until)];
    const middle = (since + until) / 2 + shift * (until - since);
    zoomTo(middle - (zoom * (until - since)) / 2, middle + (zoom * (until - since)) / 2);
  };
}
part("more").onclick = () => {
  showsAllAlerts = true;
  showAlerts();
};

let drawnWidth = 0;
const redraw = () => shown && part("charts").clientWidth && showCharts();
new ResizeObserver(([{ contentRect }]) => {
  if (drawnWidth !== (drawnWidth = contentRect.width)) requestAnimationFrame(redraw);
}).observe(part("charts"));
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
addEventListener("hashchange", () => isOpen() && load());
setInterval(() => {
  const isInUse = part("results").querySelector(":focus-visible, .u-over:active");
  const isStale = !view.period.since || !part("fault").hidden;
  if (isOpen() && isStale && !(document.hidden || loading || isInUse)) load({ isRefresh: true });
}, REFRESH_MS);
if (isOpen()) load();
