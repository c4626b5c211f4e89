// A card's last five minutes. They come from the history, so an outage of this page leaves no hole.
import { getJson } from "../api.js";
import { html, show, svg, whole } from "../dom.js";
import { clock, pathOf } from "./words.js";

const SPAN_S = 300;
const REFRESH_MS = 5000;

export class Trend {
  #line = svg("path");
  #caption = html("p", { class: "muted" });
  #path;
  #peak;
  #askedAt = -Infinity;

  constructor(camera) {
    this.#path = pathOf("cameras", camera, `series?last_s=${SPAN_S}&points=100&zone=`);
    const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true };
    this.element = html("div", { class: "trend" }, svg("svg", frame, this.#line), this.#caption);
  }

  async refresh(count) {
    if (performance.now() - this.#askedAt < REFRESH_MS && !(count > this.#peak + 0.5)) return;
    this.#askedAt = performance.now();
    const series = await getJson(this.#path, { timeoutMs: REFRESH_MS }).catch(() => null);
    const { t: times = [], peak: counts, highest } = series?.places[0] ?? {};
    this.#peak = highest?.value;
    const start = Date.parse(series?.until) / 1000 - SPAN_S;
    // The line breaks wherever there was no count, and never drops to zero for it.
    const steps = times.map((time, index) => {
      if (counts[index] == null) return "";
      const pen = counts[index - 1] == null ? "M" : "L";
      const height = counts[index] / Math.max(highest?.value ?? 0, 1);
      return `${pen}${(100 * (time - start)) / SPAN_S} ${95 - 85 * height}h0`;
    });
    this.#line.setAttribute("d", steps.join(""));
    const none = series ? "No counts in the last 5 minutes." : "The last 5 minutes are not known.";
    const peak = highest && `Peak of the last 5 minutes: ${whole(highest.value)}`;
    show(this.#caption, peak ? `${peak}, at ${clock(highest.utc)}.` : none);
  }
}
