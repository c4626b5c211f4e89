import { html, show } from "../dom.js";
import { duration, figure, moment, seconds } from "./words.js";

const HEIGHT_PX = 170;
const LEAST_DRAG_PX = 8;
const DASHES = { warning: [2, 4], limit: [8, 5] };

// A canvas cannot read the style sheet's light-dark().
function palette() {
  const probe = document.getElementById("history").appendChild(html("i"));
  const names = ["reading", "range", "gap", "over-warning", "over-limit", "text", "muted", "line"];
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

function tickLabels(_, ticks, __, ___, step) {
  const format = (at, options) => new Date(1000 * at).toLocaleString([], options);
  const day = (at) => format(at, { day: "numeric", month: "short" });
  return ticks.map((at, index) => {
    if (step >= 28 * 86400) return format(at, { month: "short", year: "numeric" });
    if (step >= 86400) return day(at);
    const time = format(at, { timeStyle: step < 60 ? "medium" : "short" });
    return index && day(ticks[index - 1]) === day(at) ? time : `${time}\n${day(at)}`;
  });
}

// One measure of one place. `zoomTo` takes a period in seconds.
export class SeriesChart {
  #readout = html("p", { class: "readout muted" });
  #frame = html("div", { role: "img" });
  #series;
  #plot;

  constructor(series, period, episodes, zoomTo) {
    this.#series = series;
    Object.assign(this, { period, zoomTo });
    this.episodes = episodes.filter(({ zone }) => zone === series.name);
    const { highest: peak, title, crossed, unseen_s: unseen } = series;
    const at = peak && seconds(peak.utc);
    this.#frame.ariaLabel = `A chart of ${title}`;
    this.element = html(
      "figure",
      {},
      html(
        "figcaption",
        {},
        html("h2", {}, title),
        crossed != null && html("strong", {}, `${crossed.toLocaleString()} crossed`),
        peak
          ? html(
              "button",
              { class: "link", onclick: () => zoomTo(at - 300, at + 300) },
              `Peak ${figure(series, peak.value, peak.low, peak.high)} at ${moment(at)}`,
            )
          : html("span", {}, "No readings"),
        unseen > 0 && html("span", { class: "muted" }, `Not seen for ${duration(unseen)}`),
      ),
      this.#frame,
      this.#readout,
    );
  }

  draw(width) {
    const series = this.#series;
    const colours = palette();
    // A slow crowd matters as much as a fast one.
    const isSpeed = series.measure === "speed_m_s";
    const data = isSpeed
      ? [series.t, series.mean, series.least, series.peak]
      : [series.t, series.peak, series.low, series.high];
    const top = Math.max(
      10 ** -series.decimals,
      ...data[1],
      ...data[3],
      ...series.thresholds.map(({ value }) => value),
    );
    const axis = { stroke: colours.muted, grid: { stroke: colours.line, width: 1 }, ticks: {} };
    const edge = { stroke: "transparent", width: 0, points: { show: false } };
    const alone = () =>
      [...data[1].keys()].filter(
        (n) => data[1][n] != null && data[1][n - 1] == null && data[1][n + 1] == null,
      );
    const dots = { show: false, filter: alone, size: 4, fill: colours.reading };
    const options = {
      width,
      height: HEIGHT_PX,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, bind: { mousedown: () => null } },
      scales: { x: { range: () => this.period }, y: { range: () => [0, 1.15 * top] } },
      axes: [
        { ...axis, values: tickLabels, space: 80, size: 44, gap: 0 },
        { ...axis, size: 54, gap: 0, space: 24 },
      ],
      series: [{}, { stroke: colours.reading, width: 1.5, points: dots }, edge, edge],
      bands: [{ series: [3, 2], fill: colours.range }],
      hooks: {
        drawClear: [(plot) => this.#drawGaps(plot, colours)],
        draw: [(plot) => this.#drawMarks(plot, colours)],
        setCursor: [(plot) => this.#read(plot, data)],
      },
    };
    this.#plot = new uPlot(options, data, this.#frame);
    this.#zoomByDragging(this.#plot);
  }

  destroy() {
    this.#plot?.destroy();
  }

  // In the canvas's pixels, and never too thin to see.
  #span(plot, since, until) {
    const [start, end] = this.period;
    const place = (at) => plot.valToPos(Math.min(Math.max(at, start), end), "x", true);
    const left = place(seconds(since));
    return [left, Math.max(devicePixelRatio, place(until ? seconds(until) : end) - left)];
  }

  #drawGaps(plot, colours) {
    plot.ctx.save();
    plot.ctx.fillStyle = colours.gap;
    for (const { since, until } of this.#series.gaps) {
      const [left, width] = this.#span(plot, since, until);
      plot.ctx.fillRect(left, plot.bbox.top, width, plot.bbox.height);
    }
    plot.ctx.restore();
  }

  #drawMarks(plot, colours) {
    const { ctx: pen, bbox } = plot;
    pen.save();
    pen.lineWidth = 1.5 * devicePixelRatio;
    for (const { level, value, since, until } of this.#series.thresholds) {
      const [left, width] = this.#span(plot, since, until);
      pen.strokeStyle = colours[`over-${level}`];
      pen.setLineDash(DASHES[level].map((length) => length * devicePixelRatio));
      pen.stroke(new Path2D(`M${left} ${plot.valToPos(value, "y", true)}h${width}`));
    }
    for (const level of ["warning", "limit"]) {
      pen.fillStyle = colours[`over-${level}`];
      for (const { raised, cleared } of this.episodes.filter((one) => one.level === level)) {
        const [left, width] = this.#span(plot, raised, cleared);
        pen.fillRect(left, bbox.top, width, 6 * devicePixelRatio);
      }
    }
    const peak = this.#series.highest;
    if (peak) {
      const [x] = this.#span(plot, peak.utc);
      pen.fillStyle = colours.text;
      pen.beginPath();
      pen.arc(x, plot.valToPos(peak.value, "y", true), 3.5 * devicePixelRatio, 0, 2 * Math.PI);
      pen.fill();
    }
    pen.restore();
  }

  #read(plot, [times, ...values]) {
    const { left, idx: index } = plot.cursor;
    if (!(left >= 0)) return show(this.#readout);
    const at = plot.posToVal(left, "x");
    const gap = this.#series.gaps.find((g) => seconds(g.since) <= at && at < seconds(g.until));
    const reading = values.map((list) => list[index]);
    const hasReading = reading[0] != null && (!gap || gap.cause === "lower_bound");
    show(
      this.#readout,
      hasReading && `${moment(times[index])}: ${figure(this.#series, ...reading)}. `,
      gap && `${moment(seconds(gap.since))} to ${moment(seconds(gap.until))}: ${gap.reason}.`,
    );
  }

  // uPlot's own dragging knows only the mouse.
  #zoomByDragging(plot) {
    const { over } = plot;
    const place = ({ clientX }) =>
      Math.min(Math.max(0, clientX - over.getBoundingClientRect().left), over.clientWidth);
    const select = (left, width) =>
      plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
    let start = null;
    over.onpointerdown = (event) => {
      if (event.button) return;
      start = place(event);
      over.setPointerCapture(event.pointerId);
    };
    over.onpointermove = (event) => {
      if (start != null) select(Math.min(start, place(event)), Math.abs(place(event) - start));
    };
    over.onpointerup = over.onpointercancel = ({ type }) => {
      const { left, width } = plot.select;
      start = null;
      select(0, 0);
      if (type === "pointerup" && width >= LEAST_DRAG_PX) {
        this.zoomTo(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
      }
    };
  }
}
