// The side panel's floor points, drone and lens.
import { byId, html, show } from "../dom.js";
import { removeFloorPoint } from "./draft.js";
import { checkBox, fold, numberField, placeFor, removeButton, row } from "./fields.js";
import { listEntry } from "./zone-forms.js";

const HOW_TO =
  "Mark four or more points on the floor, far apart, and type where each is in metres. " +
  "Until then, zones are drawn around heads.";
const ON_THE_FLOOR = "Zones mean where people stand: each counts the heads inside its blue line.";

const headHeight = (key) =>
  numberField("Head height, metres", [key, "head_height_m"], { placeholder: "1.7; seated 1.2" });

const floorPoint = (_, index) =>
  placeFor(
    ["ground", "pixels", index],
    { class: "floor-point" },
    row(
      html("b", {}, index + 1),
      ["x", "y"].map((axis, at) =>
        numberField(`${axis}, metres`, ["ground", "metres", index, at], {
          name: `Floor point ${index + 1} ${axis}`,
          isSigned: true,
        }),
      ),
      removeButton(`floor point ${index + 1}`, (scene) => removeFloorPoint(scene, index)),
    ),
  );

function droneFold({ drone }) {
  const part = fold(
    "drone",
    "A drone looking straight down",
    placeFor(
      ["drone"],
      {},
      row(numberField("Height, metres", ["drone", "height_m"]), headHeight("drone")),
      html("p", { class: "muted" }, "Give one of these, from the drone's specifications."),
      row(numberField("Focal length, mm (35 mm equivalent)", ["drone", "focal_length_mm"])),
      row(
        numberField("Diagonal angle, °", ["drone", "diagonal_fov_deg"]),
        numberField("Angle across, °", ["drone", "horizontal_fov_deg"]),
      ),
    ),
  );
  return Object.assign(part, { open: Boolean(drone) });
}

function lensFold({ lens }) {
  const edge = (_, index) =>
    listEntry(`Straight edge ${index + 1}`, ["lens", "straight", index], (scene) =>
      scene.lens.straight.splice(index, 1),
    );
  const advice =
    "If straight things look curved, mark some near the picture's edges with “Mark a straight " +
    "edge”, or give eight floor points out to its corners.";
  const part = fold(
    "lens",
    "A wide lens, or a cropped picture",
    placeFor(
      ["lens"],
      {},
      html("p", { class: "muted" }, advice),
      lens?.straight?.map(edge),
      checkBox("The picture is cropped or squeezed", ["lens", "cropped"]),
    ),
  );
  return Object.assign(part, { open: lens?.straight?.length > 0 });
}

export const floorCard = (scene) =>
  html(
    "div",
    { class: "card" },
    html("h2", {}, "Floor"),
    placeFor(
      ["ground"],
      {},
      scene.ground?.pixels?.map(floorPoint),
      scene.ground?.pixels?.length > 0 &&
        row(
          numberField("Camera height, metres", ["ground", "camera_height_m"], {
            placeholder: "if you know it",
          }),
          headHeight("ground"),
        ),
    ),
    html("div", { id: "floor-note", class: "muted" }),
    droneFold(scene),
    lensFold(scene),
  );

export function showFloorNotes(floor, hasFaults) {
  const notes = floor ? [...floor.notes, ON_THE_FLOOR] : hasFaults ? [] : [HOW_TO];
  show(
    byId("floor-note"),
    notes.map((text) => html("p", {}, text)),
  );
}
