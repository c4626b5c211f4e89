// The scene on the picture, with corners that can be moved.
import { show, svg } from "../dom.js";
import { ARROWS } from "../viewer.js";
import { beside, between, fieldName, insideOf, shapesOf, valueAt } from "./draft.js";

const ARROW_PX = 34;

const outline = (points, kind, tag = "polygon") =>
  svg(tag, { class: `shape ${kind ?? ""}`, points: points.join(" ") });
const label = ([x, y], text, dy) => svg("text", { x, y, dy }, text);
const middle = (polygon) =>
  [0, 1].map((axis) => polygon.reduce((sum, at) => sum + at[axis], 0) / polygon.length);

export class SceneMarks {
  #floor = svg("g");
  #shapes = svg("g");
  #handles = svg("g");

  // Each handler is given a corner's path. `onDrag` shows a move, and `onMove` makes it.
  constructor(viewer, handlers) {
    Object.assign(this, { viewer }, handlers);
    viewer.marks.append(this.#floor, this.#shapes, this.#handles);
  }

  drawFloor(floor) {
    if (!floor) return show(this.#floor);
    const figure = (parts) =>
      svg(
        "g",
        { class: "person" },
        parts.map((points) => svg("polygon", { points: points.join(" ") })),
      );
    show(
      this.#floor,
      svg("path", { class: "grid", d: floor.lines.map((line) => `M${line.join("L")}`).join("") }),
      floor.counted.map((polygon) => outline(polygon, "counted")),
      floor.figures.map(figure),
    );
  }

  drawShapes({ zones, lines, ignore, lens, ground }, drawing, figures) {
    const unfinished = drawing?.points ?? [];
    show(
      this.#shapes,
      ignore?.map((polygon) => outline(polygon, "ignore")),
      zones?.map(({ polygon }, index) => outline(polygon, figures?.[index]?.over)),
      lens?.straight?.map((points) => outline(points, "straight", "polyline")),
      lines?.flatMap((line) => this.#line(line)),
      zones?.map(({ polygon, name }) => label(middle(polygon), name, 0)),
      ground?.pixels?.map((pixel, index) => label(pixel, index + 1, "1.7em")),
      outline(unfinished, drawing?.tool === "straight" ? "straight" : "draft", "polyline"),
      unfinished.map(([cx, cy]) => svg("circle", { class: "handle", cx, cy })),
    );
  }

  #line(line) {
    const { points, name } = line;
    const reach = Math.min(ARROW_PX * this.viewer.unit, this.viewer.size[0] / 12);
    const [start, tip] = [between(...points), beside(points, insideOf(line), reach)];
    const barbs = [1, -1].map((side) => beside([start, tip], side, reach / 4));
    return [
      outline(points, "gate", "polyline"),
      outline([start, tip, barbs[0], tip, barbs[1]], "gate arrow", "polyline"),
      label(beside(points, -insideOf(line), reach / 2), name, "0.35em"),
    ];
  }

  drawHandles(scene, chosen) {
    const focused = this.#handles.contains(document.activeElement) && document.activeElement.id;
    const corners = ({ path, name }) =>
      valueAt(scene, path).map((point, index) => {
        const isFloor = path[0] === "ground";
        const title = isFloor ? `Floor point ${index + 1}` : `Corner ${index + 1} of ${name}`;
        return this.#handle(point, [...path, index], title, isFloor);
      });
    show(this.#handles, shapesOf(scene).flatMap(corners));
    this.choose(chosen);
    if (focused) (document.getElementById(focused) ?? this.viewer.canvas).focus();
  }

  choose(path) {
    this.#mark("chosen", path ? [fieldName(path)] : []);
  }

  markFaults(faults) {
    this.#mark(
      "suspect",
      faults.flatMap(({ fields }) => fields),
    );
  }

  #mark(kind, fields) {
    for (const handle of this.#handles.children)
      handle.classList.toggle(kind, fields.includes(handle.id.replace("handle-", "")));
  }

  #handle([cx, cy], path, name, isFloor) {
    const handle = svg("circle", {
      id: `handle-${fieldName(path)}`,
      class: isFloor ? "handle floor" : "handle",
      cx,
      cy,
      tabindex: 0,
      role: "button",
      "aria-label": name,
      onfocus: () => this.onChoose(path),
    });
    let grabbedAt, place;
    handle.onpointerdown = (event) => {
      event.stopPropagation();
      handle.setPointerCapture(event.pointerId);
      grabbedAt = this.viewer.pointAt(event);
      this.onChoose(path);
    };
    handle.onpointermove = (event) => {
      if (!handle.hasPointerCapture(event.pointerId)) return;
      const shift = this.viewer.pointAt(event).map((at, axis) => at - grabbedAt[axis]);
      // A tap that only chooses the corner must not move it.
      if (!place && Math.hypot(...shift) < 3 * this.viewer.unit) return;
      place = [cx + shift[0], cy + shift[1]];
      handle.setAttribute("cx", place[0]);
      handle.setAttribute("cy", place[1]);
      this.onDrag(path, place);
    };
    handle.onlostpointercapture = () => place && this.onMove(path, place);
    handle.onkeydown = (event) => {
      const step = this.viewer.unit * (event.shiftKey ? 1 : 5);
      const moved = ARROWS[event.key]?.map((way, axis) => [cx, cy][axis] + way * step);
      if (moved) this.onMove(path, moved, fieldName(path));
      else if (["Delete", "Backspace"].includes(event.key)) this.onRemove(path);
      else if (["Insert", "Enter"].includes(event.key)) this.onAdd(path);
      else return;
      event.preventDefault();
    };
    return handle;
  }
}
