// A scene while it is being edited. It has the file's own shape, so keys that the page does not
// edit survive. It may also hold blanks, and text that is not a number yet.
import { rounded } from "../values.js";

export const FEWEST_FLOOR_POINTS = 4;
const FEWEST_CORNERS = 3;
const NAMES = { zones: "Zone", lines: "Line" };

export const emptyScene = (size, view) => ({ version: 1, image_size: size, view });

export const valueAt = (scene, path) => path.reduce((part, key) => part?.[key], scene);

export function setAt(scene, path, value) {
  const parent = path.slice(0, -1).reduce((part, key) => (part[key] ??= {}), scene);
  if (value == null && !Array.isArray(parent)) delete parent[path.at(-1)];
  else parent[path.at(-1)] = value;
}

// As the server names it, such as zones[0].name.
export const fieldName = (path) =>
  path.reduce((name, key) => (Number.isInteger(key) ? `${name}[${key}]` : `${name}.${key}`));

export const isFloorUnfinished = ({ ground }) =>
  ground?.pixels?.length > 0 &&
  (ground.pixels.length < FEWEST_FLOOR_POINTS || ground.metres.flat().includes(null));

const hasGround = (scene) => scene.ground?.pixels?.length > 0 && !isFloorUnfinished(scene);
const hasDrone = ({ drone }) => Object.entries(drone ?? {}).some(isDroneFigure);
const isDroneFigure = ([key, value]) => key !== "head_height_m" && value != null;
export const isCalibrated = (scene) => hasGround(scene) || hasDrone(scene);

export const isBlank = (scene) =>
  !isCalibrated(scene) && ["zones", "lines", "ignore"].every((key) => !scene[key]?.length);

export function toFile(draft) {
  const file = structuredClone(draft);
  if (!hasGround(draft) && file.ground) delete file.ground;
  if (!hasDrone(draft) && file.drone) delete file.drone;
  if (isCalibrated(draft)) for (const zone of file.zones ?? []) delete zone.area_m2;
  if (file.lines?.length === 0) delete file.lines;
  if (file.lens?.straight?.length === 0) delete file.lens.straight;
  if (file.lens && !Object.keys(file.lens).length) delete file.lens;
  return file;
}

// Every list of points that can be dragged.
export const shapesOf = (scene) => [
  ...(scene.zones ?? []).map(({ name }, at) => ({ path: ["zones", at, "polygon"], name })),
  ...(scene.lines ?? []).map(({ name }, at) => ({ path: ["lines", at, "points"], name })),
  ...(scene.ignore ?? []).map((_, at) => ({
    path: ["ignore", at],
    name: `ignored region ${at + 1}`,
  })),
  ...(scene.lens?.straight ?? []).map((_, at) => ({
    path: ["lens", "straight", at],
    name: `straight edge ${at + 1}`,
  })),
  ...(scene.ground?.pixels ? [{ path: ["ground", "pixels"], name: "the floor" }] : []),
];

function addNamed(scene, key, part) {
  const taken = [...(scene.zones ?? []), ...(scene.lines ?? [])].map(({ name }) => name);
  let number = (scene[key] ??= []).length + 1;
  while (taken.includes(`${NAMES[key]} ${number}`)) number += 1;
  return [key, scene[key].push({ name: `${NAMES[key]} ${number}`, ...part }) - 1, "name"];
}

export const isComplete = (tool, points) => points.length >= (tool === "line" ? 2 : FEWEST_CORNERS);

// Gives the path of its name, if it has one.
export function addShape(scene, tool, points) {
  if (tool === "zone") return addNamed(scene, "zones", { polygon: points });
  if (tool === "line") return addNamed(scene, "lines", { points, inside: beside(points, 1) });
  if (tool === "ignore") (scene.ignore ??= []).push(points);
  else ((scene.lens ??= {}).straight ??= []).push(points);
}

export function addFloorPoint(scene, pixel) {
  scene.ground = { pixels: [], metres: [], ...scene.ground };
  scene.ground.pixels.push(pixel);
  scene.ground.metres.push([null, null]);
}

export function removeFloorPoint({ ground }, index) {
  for (const list of [ground.pixels, ground.metres]) list.splice(index, 1);
}

export const between = (a, b) => a.map((at, axis) => (at + b[axis]) / 2);

// 1 or -1, for the side of a line that people go in to.
export function insideOf({ points: [[x0, y0], [x1, y1]], inside: [x, y] }) {
  return (x - x0) * (y1 - y0) - (y - y0) * (x1 - x0) < 0 ? -1 : 1;
}

// Close to the line, or it might lie past the horizon.
export function beside([start, end], side, distance = 4) {
  const [x, y] = between(start, end);
  const [across, down] = [end[0] - start[0], end[1] - start[1]];
  const step = (side * distance) / (Math.hypot(across, down) || 1);
  return rounded([x + down * step, y - across * step]);
}

export function flipLine(line) {
  line.inside = beside(line.points, -insideOf(line));
}

// `change` is given the list of points that holds the corner at `path`.
function reshape(scene, path, change) {
  const part = valueAt(scene, path.slice(0, 2));
  const side = path[0] === "lines" && insideOf(part);
  change(valueAt(scene, path.slice(0, -1)), path.at(-1));
  if (side) part.inside = beside(part.points, side);
  // It was measured for the old outline.
  if (path[0] === "zones") delete part.correction;
}

export const moveCorner = (scene, path, place) =>
  reshape(scene, path, (points, at) => (points[at] = rounded(place)));

export const canAddCorner = (path) => ["zones", "ignore"].includes(path[0]);

export const addCorner = (scene, path) =>
  reshape(scene, path, (points, at) =>
    points.splice(at + 1, 0, rounded(between(points[at], points[(at + 1) % points.length]))),
  );

export const canRemoveCorner = (scene, path) =>
  path[0] === "ground" || valueAt(scene, path.slice(0, -1)).length > FEWEST_CORNERS;

export function removeCorner(scene, path) {
  if (path[0] === "ground") removeFloorPoint(scene, path.at(-1));
  else reshape(scene, path, (points, at) => points.splice(at, 1));
}
