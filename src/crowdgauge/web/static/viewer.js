// A picture to zoom and pan, by mouse, touch or keyboard. Everything in it is in photo pixels.
import { html, show, svg } from "./dom.js";

const CLICK_SLACK_PX = 5;
const MOST_ZOOM = 16;
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class Viewer {
  onPick = () => {};
  // May return { move(place), drop(place), cancel() }, to drag something in place of panning.
  onGrab = () => null;
  marks = svg("g");
  #photo = svg("image", { preserveAspectRatio: "none" });
  #heat = svg("image", { preserveAspectRatio: "none" });
  #legend = html("div", { class: "legend", hidden: "" });
  #pointers = new Map();
  #size = [1, 1];
  #centre = [0, 0];
  #unit = 1; // photo pixels per screen pixel
  #framed = [0, 0, 1, 1]; // what fills the view, until the user pans or zooms
  #isFitted = true;
  #grabbed = null;
  #travelled = 0;

  constructor(container) {
    const label =
      "Picture. Arrow keys pan, plus and minus zoom, 0 fits, Enter places a point at the centre.";
    this.canvas = svg(
      "svg",
      { tabindex: 0, role: "application", "aria-label": label },
      this.#photo,
      this.#heat,
      this.marks,
    );
    const button = (text, name, onclick) => html("button", { "aria-label": name, onclick }, text);
    const zoom = html(
      "div",
      { class: "zoom" },
      button("+", "Zoom in", () => this.#zoom(1.5)),
      button("−", "Zoom out", () => this.#zoom(1 / 1.5)),
      button("Fit", "Fit the picture", () => this.#fit()),
    );
    container.classList.add("viewer");
    container.append(this.canvas, zoom, this.#legend);
    this.#listen();
    new ResizeObserver(() => (this.#isFitted ? this.#fit() : this.#apply())).observe(container);
  }

  get unit() {
    return this.#unit;
  }

  get size() {
    return this.#size;
  }

  get centre() {
    return [...this.#centre];
  }

  centreOn(place) {
    this.#centre = [...place];
    this.#isFitted = false;
    this.#apply();
  }

  // Fill the view with [left, top, right, bottom], or with the whole photo. "Fit" comes back to it.
  frame(box = [0, 0, ...this.#size]) {
    this.#framed = box;
    this.#fit();
  }

  setPhoto(url, width, height) {
    this.#size = [width, height];
    this.setPicture(url);
    for (const image of [this.#photo, this.#heat]) {
      image.setAttribute("width", width);
      image.setAttribute("height", height);
    }
    this.frame();
  }

  setPicture(url) {
    this.#photo.setAttribute("href", url);
  }

  setHeat(layers) {
    this.#heat.style.display = layers ? "" : "none";
    this.#legend.hidden = !layers;
    if (!layers) return;
    if (this.#heat.getAttribute("href") !== layers.heat)
      this.#heat.setAttribute("href", layers.heat);
    const { unit, ticks, colours } = layers.legend;
    const ramp = html("div", { class: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${colours})`;
    show(
      this.#legend,
      unit,
      ramp,
      html(
        "div",
        { class: "ticks" },
        ticks.map((tick) => html("span", {}, tick)),
      ),
    );
  }

  pointAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(
      this.canvas.getScreenCTM().inverse(),
    );
    return [x, y];
  }

  #listen() {
    const on = (type, handler) => this.canvas.addEventListener(type, handler, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY / 400), this.pointAt(event));
    });
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#travelled = this.#pointers.size ? Infinity : 0;
      this.#grabbed?.cancel();
      this.#grabbed = this.#pointers.size ? null : this.onGrab(this.pointAt(event), event);
      this.#pointers.set(event.pointerId, event);
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => this.#drag(event));
    on("pointerup", (event) => {
      if (!this.#pointers.delete(event.pointerId)) return;
      if (this.#isClick(event)) this.onPick(this.pointAt(event), event);
      else this.#grabbed?.drop(this.pointAt(event));
      this.#grabbed = null;
    });
    on("pointercancel", (event) => {
      this.#pointers.delete(event.pointerId);
      this.#grabbed?.cancel();
      this.#grabbed = null;
    });
    on("keydown", (event) => {
      if (event.target !== this.canvas || event.ctrlKey || event.metaKey) return;
      if (event.key in ARROWS)
        this.#pan(ARROWS[event.key].map((way) => way * (event.shiftKey ? 4 : 40)));
      else if (["+", "=", "-"].includes(event.key)) this.#zoom(event.key === "-" ? 1 / 1.5 : 1.5);
      else if (event.key === "0") this.#fit();
      else if (event.key === "Enter") this.onPick(this.centre, event);
      else return;
      event.preventDefault();
    });
  }

  #isClick({ pointerType }) {
    return this.#travelled < CLICK_SLACK_PX * (pointerType === "touch" ? 2 : 1);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    this.#travelled += gap(before, event);
    if (other) this.#zoom(gap(event, other) / gap(before, other) || 1, this.pointAt(other));
    else if (this.#isClick(event)) return;
    else if (this.#grabbed) this.#grabbed.move(this.pointAt(event));
    else this.#pan([before.clientX - event.clientX, before.clientY - event.clientY]);
  }

  #pan(screenShift) {
    this.centreOn(this.#centre.map((at, axis) => at + screenShift[axis] * this.#unit));
  }

  #zoom(factor, about = this.#centre) {
    const widest = 2 * this.#fittingUnit(this.#size);
    const unit = Math.min(Math.max(this.#unit / factor, 1 / MOST_ZOOM), widest);
    this.#centre = this.#centre.map(
      (at, axis) => about[axis] + ((at - about[axis]) * unit) / this.#unit,
    );
    this.#unit = unit;
    this.#isFitted = false;
    this.#apply();
  }

  #fittingUnit(size) {
    const { width, height } = this.canvas.getBoundingClientRect();
    return Math.max(size[0] / (width || 1), size[1] / (height || 1));
  }

  #fit() {
    const [left, top, right, bottom] = this.#framed;
    this.#centre = [(left + right) / 2, (top + bottom) / 2];
    this.#unit = Math.max(this.#fittingUnit([right - left, bottom - top]), 1 / MOST_ZOOM);
    this.#isFitted = true;
    this.#apply();
  }

  #apply() {
    const box = this.canvas.getBoundingClientRect();
    const [width, height] = [box.width * this.#unit, box.height * this.#unit];
    this.#centre = this.#centre.map((at, axis) => Math.min(Math.max(at, 0), this.#size[axis]));
    const [x, y] = this.#centre;
    this.canvas.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
    this.canvas.style.setProperty("--unit", this.#unit);
  }
}
