// What the cards of cameras and of groups share.
import { html, levelBadge, show, toast } from "../dom.js";
import { clock } from "./words.js";

const BY_URGENCY = ["limit", "blind", "warning", "unsure", "calm"];

export const action = (text, act) =>
  html("button", { onclick: () => Promise.resolve().then(act).catch(toast) }, text);

export class Card {
  figure = html("p", { class: "figure" });
  standing = html("div", { class: "standing", role: "alert" });
  row = null;
  state = "calm";
  #standingDrawn = "";

  constructor(name, kind) {
    this.name = name;
    this.kind = kind;
    this.element = html(
      "article",
      { "aria-label": name },
      html("div", { class: "title" }, html("h2", {}, name), this.figure),
      this.standing,
    );
  }

  get urgency() {
    return BY_URGENCY.indexOf(this.state);
  }

  // Of the last row that came, only what does not claim to be current.
  loseServer(notices) {
    const { standing_alerts, group } = this.row;
    this.update({ status: "no_server", standing_alerts, group, thresholds: [] }, notices, false);
  }

  showState(row, notices, isBlind) {
    this.row = row;
    const levels = Object.values(row.standing_alerts);
    const isUnsure =
      row.status !== "ok" ||
      row.zones?.some(({ count }) => count == null) ||
      row.lines?.some(({ blind }) => blind);
    const holds = (state) =>
      levels.includes(state) || { blind: isBlind, unsure: isUnsure, calm: true }[state];
    this.state = BY_URGENCY.find(holds);
    this.element.className = `card tile ${this.kind} ${this.state}`;
    this.#showStanding(notices.filter((one) => one.source === this.name && !one.cleared_utc));
  }

  #showStanding(notices) {
    const standing = Object.entries(this.row.standing_alerts).map(([place, level]) => {
      const zone = this.kind === "group" ? null : place;
      const own = notices.filter((one) => one.zone === zone && one.level === level);
      const times = own.map((one) => one.acknowledged_utc);
      return { zone, level, acknowledged: times.every(Boolean) && times.sort().at(-1) };
    });
    // A screen reader speaks it each time that it is drawn.
    if (this.#standingDrawn === (this.#standingDrawn = JSON.stringify(standing))) return;
    this.standing.hidden = !standing.length;
    const line = ({ zone, level, acknowledged }) =>
      html(
        "p",
        {},
        html("strong", {}, levelBadge(level), zone && ` ${zone}`),
        acknowledged && html("span", { class: "muted" }, ` acknowledged at ${clock(acknowledged)}`),
      );
    show(this.standing, standing.map(line));
  }
}
