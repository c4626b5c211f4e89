// Head dots on a Viewer, to add, remove and move by mouse, touch or keyboard.
import { svg } from "./dom.js";
import { rounded } from "./values.js";

const REACH_PX = { touch: 14, other: 7 };

export const DOT_HINT = matchMedia("(pointer: coarse)").matches
  ? "Tap a head to add a dot, or a dot to remove it. Drag a dot to move it."
  : "Click a head to add a dot, or a dot to remove it. Drag a dot to move it. " +
    "Keys: arrows aim (Shift for small steps), Enter adds or removes, N and P go to the next " +
    "and previous dot, M picks one up and puts it down.";

const path = (points) => points.map(([x, y]) => `M${x} ${y}h0`).join("");
const inReadingOrder = (a, b) => a[1] - b[1] || a[0] - b[0];

const areSame = (a, b) => a[0] === b[0] && a[1] === b[1];

function usualSpacing(points, size) {
  const cell = Math.max(...size) / 30;
  const occupied = new Set(
    points.map(([x, y]) => Math.floor(x / cell) + 100 * Math.floor(y / cell)),
  );
  return cell * Math.sqrt((occupied.size + 1) / (points.length + 1));
}

export const isInBox = ([x, y], [left, top, right, bottom]) =>
  x >= left && x < right && y >= top && y < bottom;

export class DotEditor {
  #viewer;
  #onChange;
  #points = [];
  #box = null;
  #isEditable = false;
  #lifted = null;
  #shade = svg("path", { fill: "#000", opacity: 0.45, "fill-rule": "evenodd" });
  #frame = svg("path", { fill: "none", stroke: "#6ff", "stroke-width": 2 });
  #layers = ["dot-rims", "dots"].map((kind) => svg("path", { class: kind }));
  #ring = svg("circle", { class: "handle", "pointer-events": "none", display: "none" });

  // `onChange(points, { added, removed })` gets a new list. A move is one removed and one added.
  constructor(viewer, onChange) {
    this.#viewer = viewer;
    this.#onChange = onChange;
    viewer.marks.append(this.#shade, this.#frame, ...this.#layers, this.#ring);
    viewer.onPick = (place, event) => this.#toggle(place, event);
    viewer.onGrab = (place, event) => this.#grab(place, event);
    viewer.canvas.addEventListener("keydown", (event) => this.#press(event));
  }

  get points() {
    return this.#points;
  }

  // With a `box` of [left, top, right, bottom], the rest is shaded and takes no dots.
  set(points, { editable = true, box = null } = {}) {
    this.#isEditable = editable;
    this.#box = box;
    if (points !== this.#points) this.#draw(points);
    if (this.#lifted && !points.some((point) => areSame(point, this.#lifted))) this.#lift(null);
    this.#viewer.canvas.parentElement.classList.toggle("placing", editable);
    const frame = box ? `M${box[0]} ${box[1]}H${box[2]}V${box[3]}H${box[0]}Z` : "";
    const [width, height] = this.#viewer.size;
    this.#frame.setAttribute("d", frame);
    this.#shade.setAttribute("d", box ? `M0 0H${width}V${height}H0Z${frame}` : "");
  }

  #draw(points) {
    this.#points = points;
    const d = path(points);
    // Dots shrink as the picture does, or those of a huge crowd would merge.
    const apart = usualSpacing(points, this.#viewer.size);
    const width = `clamp(1px, ${0.3 * apart}px / var(--unit), ${this.#box ? 9 : 5}px)`;
    this.#layers.forEach((layer, isInner) => {
      layer.setAttribute("d", d);
      layer.style.strokeWidth = `calc(${isInner ? 1 : 1.5} * ${width})`;
    });
  }

  #dotAt([x, y], event) {
    let nearest = null;
    let least = (REACH_PX[event?.pointerType] ?? REACH_PX.other) * this.#viewer.unit;
    for (const point of this.#points) {
      const gap = Math.hypot(point[0] - x, point[1] - y);
      if (gap <= least) [nearest, least] = [point, gap];
    }
    return nearest;
  }

  #takes(point) {
    return isInBox(point, this.#box ?? [0, 0, ...this.#viewer.size]);
  }

  // A dot that is put outside the box is removed: its head belongs to another.
  #change(from, to) {
    const removed = from ? [from] : [];
    const added = to && this.#takes(rounded(to)) ? [rounded(to)] : [];
    this.#lift(null);
    if (!removed.length && !added.length) return;
    const at = from ? this.#points.findIndex((point) => areSame(point, from)) : -1;
    this.#draw([...this.#points.filter((_, index) => index !== at), ...added]);
    this.#onChange(this.#points, { added, removed });
  }

  #toggle(place, event) {
    if (!this.#isEditable) return;
    const dot = this.#dotAt(place, event);
    if (this.#lifted) this.#change(this.#lifted, place);
    else this.#change(dot, dot ? null : place);
  }

  #grab(place, event) {
    const dot = this.#isEditable && this.#dotAt(place, event);
    if (!dot) return null;
    return {
      move: (to) => this.#ringAt(to),
      drop: (to) => this.#change(dot, to),
      cancel: () => this.#lift(null),
    };
  }

  #lift(dot) {
    this.#lifted = dot;
    this.#ringAt(dot);
  }

  #ringAt(place) {
    this.#ring.setAttribute("display", place ? "inline" : "none");
    if (!place) return;
    this.#ring.setAttribute("cx", place[0]);
    this.#ring.setAttribute("cy", place[1]);
  }

  #press(event) {
    if (!this.#isEditable || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const aim = this.#viewer.centre;
    const dot = this.#dotAt(aim);
    if (key === "n" || key === "p") this.#visit(dot, key === "n" ? 1 : -1);
    else if (key === "m") this.#lifted ? this.#change(this.#lifted, aim) : this.#lift(dot);
    else if (key === "delete" || key === "backspace") this.#change(dot, null);
    else if (key === "escape") this.#lift(null);
    else return;
    event.preventDefault();
  }

  #visit(dot, step) {
    const order = this.#points.toSorted(inReadingOrder);
    const next = order.at(dot ? (order.indexOf(dot) + step) % order.length : Math.min(step, 0));
    if (next) this.#viewer.centreOn(next);
  }
}
