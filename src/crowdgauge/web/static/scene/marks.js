// The zones, ignored regions and floor points on the picture, with corners that can be moved.
import { show, svg } from "../dom.js";
import { ARROWS } from "../viewer.js";

export const rounded = (point) => point.map((at) => Math.round(at * 10) / 10);

export class SceneMarks {
  #shapes = svg("g");
  #handles = svg("g");

  constructor(viewer, { onMove, onChange }) {
    Object.assign(this, { viewer, onMove, onChange });
    viewer.marks.append(this.#shapes, this.#handles);
  }

  drawShapes(draft, answer, unfinished) {
    const outline = (polygon, kind) =>
      svg("polygon", { class: `shape ${kind ?? ""}`, points: polygon.join(" ") });
    const label = ([x, y], text, dy) => svg("text", { x, y, dy }, text);
    const middle = (polygon) =>
      [0, 1].map((axis) => polygon.reduce((sum, at) => sum + at[axis], 0) / polygon.length);
    show(
      this.#shapes,
      answer?.floor &&
        svg("path", {
          class: "grid",
          d: answer.floor.lines.map((line) => `M${line.join("L")}`).join(""),
        }),
      answer?.floor?.counted.map((polygon) => outline(polygon, "counted")),
      draft.ignore.map((polygon) => outline(polygon, "ignore")),
      draft.zones.map(({ polygon }, index) => outline(polygon, answer?.row.zones[index]?.over)),
      draft.zones.map(({ polygon, name }) => label(middle(polygon), name, 0)),
      draft.floorPoints.map(({ pixel }, index) => label(pixel, index + 1, "1.7em")),
      svg("polyline", { class: "shape draft", points: unfinished.join(" ") }),
      unfinished.map(([cx, cy]) => svg("circle", { class: "handle", cx, cy })),
    );
  }

  drawHandles(draft) {
    const corners = (polygon, name) =>
      polygon.map((point, index) => this.#handle(point, `Corner ${index + 1} of ${name}`, ""));
    show(
      this.#handles,
      draft.zones.flatMap(({ polygon, name }) => corners(polygon, name)),
      draft.ignore.flatMap((polygon) => corners(polygon, "an ignored region")),
      draft.floorPoints.map(({ pixel }, index) =>
        this.#handle(pixel, `Floor point ${index + 1}`, "floor"),
      ),
    );
  }

  #handle(point, name, kind) {
    const [cx, cy] = point;
    const handle = svg("circle", {
      class: `handle ${kind}`,
      cx,
      cy,
      tabindex: 0,
      "aria-label": name,
    });
    const moveTo = (place) => {
      Object.assign(point, rounded(place));
      handle.setAttribute("cx", point[0]);
      handle.setAttribute("cy", point[1]);
      this.onMove();
    };
    handle.onpointerdown = (event) => {
      event.stopPropagation();
      handle.setPointerCapture(event.pointerId);
    };
    handle.onpointermove = (event) => {
      if (handle.hasPointerCapture(event.pointerId)) moveTo(this.viewer.pointAt(event));
    };
    handle.onlostpointercapture = this.onChange;
    handle.onkeydown = (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      const step = this.viewer.unit * (event.shiftKey ? 1 : 5);
      moveTo(point.map((at, axis) => at + ARROWS[event.key][axis] * step));
      this.onChange();
    };
    return handle;
  }
}
