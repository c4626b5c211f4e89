import { getJson, request } from "../api.js";
import { derivedFigures, html, levelBadge, range, show, svg, toast, whole } from "../dom.js";
import { download } from "../downloads.js";
import { openScenePhoto } from "../scene/scene.js";

const TREND_MS = 5 * 60 * 1000;
const PICTURE_TIMEOUT_MS = 3000;
const FAULTS = {
  no_signal: ["No signal", "The crowd here is unknown."],
  no_picture: ["No picture", "The picture cannot be read. The crowd here is unknown."],
  frozen: ["Frozen", "The camera repeats one picture. The crowd here is unknown."],
  view_moved: ["View moved", "The zones no longer lie where they were drawn."],
  no_server: ["No data", "The server cannot be reached. The crowd here is unknown."],
};

export const isFullySeen = ({ status, zones = [] }) =>
  status === "ok" && zones.every(({ count }) => count != null);

export class CameraCard {
  #figure = html("p", { class: "figure" });
  #fault = html("div", { class: "fault", role: "status" });
  #picture = html("img", { alt: "The latest frame with its heat map", hidden: "" });
  #standing = html("div", { class: "buttons", role: "alert" });
  #zones = html("table");
  #line = svg("path");
  #caption = html("p", { class: "muted" });
  #alerts = html("ul", { class: "muted" });
  #trend = [];
  #row = {};
  #isFetchingPicture = false;

  constructor(name) {
    this.name = name;
    const button = (text, act) => html("button", { onclick: () => act().catch(toast) }, text);
    this.element = html(
      "article",
      { class: "card camera" },
      html("div", { class: "title" }, html("h2", {}, name), this.#figure),
      this.#standing,
      this.#fault,
      this.#picture,
      this.#zones,
      svg(
        "svg",
        {
          class: "trend",
          viewBox: "0 0 100 100",
          preserveAspectRatio: "none",
          "aria-hidden": true,
        },
        this.#line,
      ),
      this.#caption,
      this.#alerts,
      html(
        "div",
        { class: "buttons" },
        button("Edit scene", () => this.#editScene()),
        button("History (CSV)", () => this.#save("readings")),
        button("Alerts (CSV)", () => this.#save("alerts")),
      ),
    );
    this.#loadTrend().catch(toast);
  }

  update(row, isVisible) {
    const changed = (key) => JSON.stringify(row[key]) !== JSON.stringify(this.#row[key]);
    const [isNew, alertsChanged, statusChanged] = ["utc", "standing_alerts", "status"].map(changed);
    this.#row = row;
    const isBlind = row.count == null;
    const levels = Object.values(row.standing_alerts);
    const level = levels.includes("limit") ? "limit" : (levels[0] ?? "");
    this.element.className = `card camera ${level || (isFullySeen(row) ? "" : "unsure")} ${isBlind ? "blind" : ""}`;
    show(this.#figure, isBlind ? "?" : whole(row.count), html("small", {}, " people"));
    this.#fault.hidden = row.status === "ok";
    if (row.status !== "ok" && (statusChanged || isNew)) {
      const [title, meaning] = FAULTS[row.status];
      show(
        this.#fault,
        html("strong", {}, title),
        meaning,
        row.error && html("small", {}, row.error),
      );
    }
    if (alertsChanged) this.#showAlerts();
    this.#showZones();
    if (isNew) this.#trend.push({ at: Date.now(), count: row.count });
    this.#showTrend();
    if (isBlind || !isVisible) this.#picture.hidden = true;
    else if (isNew || this.#picture.hidden) this.#fetchPicture();
  }

  loseServer() {
    this.update({ status: "no_server", standing_alerts: this.#row.standing_alerts ?? {} }, false);
  }

  #path(ending) {
    return `v1/cameras/${encodeURIComponent(this.name)}/${ending}`;
  }

  async #fetchPicture() {
    if (this.#isFetchingPicture) return;
    this.#isFetchingPicture = true;
    const picture = await request(this.#path("heat.jpg"), { timeoutMs: PICTURE_TIMEOUT_MS })
      .then((response) => response.blob())
      .catch(() => null);
    this.#isFetchingPicture = false;
    // An old picture must not stay up as if it were current.
    this.#picture.hidden = !picture || this.#row.count == null;
    if (!picture) return;
    URL.revokeObjectURL(this.#picture.src);
    this.#picture.src = URL.createObjectURL(picture);
  }

  #showZones() {
    const cell = (text) => html("td", {}, text);
    const zoneRow = (zone) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, zone.name),
        cell([
          zone.count == null ? html("strong", { class: "error" }, "Not seen") : whole(zone.count),
          zone.low != null && html("span", { class: "muted" }, ` (${range(zone)})`),
        ]),
        derivedFigures(zone).map(cell),
      );
    show(this.#zones, this.#row.zones?.map(zoneRow));
  }

  async #showAlerts() {
    const standing = Object.entries(this.#row.standing_alerts);
    this.#standing.hidden = !standing.length;
    show(
      this.#standing,
      standing.map(([zone, level]) => html("strong", {}, levelBadge(level), ` ${zone}`)),
    );
    const latest = await getJson(this.#path("alerts?limit=3")).catch(() => []);
    const line = (alert) =>
      `${new Date(alert.utc).toLocaleString()}: ${alert.level} ${alert.event} in ${alert.zone}`;
    show(
      this.#alerts,
      latest.reverse().map((alert) => html("li", {}, line(alert))),
    );
  }

  async #loadTrend() {
    const since = new Date(Date.now() - TREND_MS).toISOString();
    const readings = await getJson(this.#path(`readings?limit=20000&since=${since}`));
    const wholeView = readings.filter(({ zone }) => zone == null);
    this.#trend.unshift(...wholeView.map(({ utc, count }) => ({ at: Date.parse(utc), count })));
  }

  #showTrend() {
    const start = Date.now() - TREND_MS;
    this.#trend = this.#trend.filter(({ at }) => at > start);
    const top = Math.max(0, ...this.#trend.map(({ count }) => count ?? 0));
    // The line breaks wherever there was no count, and never drops to zero for it.
    const steps = this.#trend.map(({ at, count }, index) => {
      if (count == null) return "";
      const pen = this.#trend[index - 1]?.count == null ? "M" : "L";
      return `${pen}${(100 * (at - start)) / TREND_MS} ${95 - (85 * count) / Math.max(top, 1)}h0`;
    });
    this.#line.setAttribute("d", steps.join(""));
    const { utc, history_fault: fault, is_behind: isBehind } = this.#row;
    show(
      this.#caption,
      steps.some(Boolean)
        ? `Last 5 minutes: at most ${whole(top)}.`
        : "No counts in the last 5 minutes.",
      utc && ` Updated ${new Date(utc).toLocaleTimeString()}.`,
      isBehind && html("strong", { class: "error" }, " Counting has fallen behind."),
      fault && html("strong", { class: "error" }, ` History is not being kept: ${fault}`),
    );
  }

  async #editScene() {
    const frame = await (await request(this.#path("frame.jpg"))).blob();
    await openScenePhoto(
      new File([frame], `${this.name}.jpg`),
      await getJson(this.#path("scene.json")),
    );
  }

  async #save(table) {
    const rows = await (await request(this.#path(`${table}?format=csv`))).blob();
    // Excel reads a CSV as UTF-8 only after a byte-order mark.
    download(`${this.name}-${table}.csv`, new Blob(["\ufeff", rows], { type: rows.type }));
  }
}
