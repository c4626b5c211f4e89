// The side panel's fields for zones and the floor.
import { byId, derivedFigures, html, levelBadge, range, show, whole } from "../dom.js";
import { MEASURES } from "../measures.js";

export function drawForms(draft, { onChange, onRebuild }) {
  function numberField(label, object, key, name = label) {
    const oninput = ({ target }) => {
      // "1,000" people is a thousand, and "1,5" is one and a half. What is no number is refused later.
      const thousands = key.endsWith("_count") ? /[,. ](?=\d{3}$)/ : /$/;
      const text = target.value.trim().replace(thousands, "").replace(",", ".");
      object[key] = text === "" ? null : Number.isFinite(Number(text)) ? Number(text) : text;
      onChange();
    };
    return html(
      "label",
      {},
      label,
      html("input", { inputmode: "decimal", value: object[key], "aria-label": name, oninput }),
    );
  }

  function removeButton(list, index, name) {
    const onclick = () => {
      list.splice(index, 1);
      onRebuild();
    };
    return html(
      "button",
      { "aria-label": `Remove ${name}`, title: `Remove ${name}`, onclick },
      "✕",
    );
  }

  const fields = (...children) => html("div", { class: "fields" }, ...children);

  function zoneEntry(zone, index) {
    const oninput = ({ target }) => {
      zone.name = target.value;
      onChange();
    };
    const limits = ({ key, unit, needs }) =>
      html(
        "div",
        { class: needs === "floor" && "needs-floor" },
        fields(
          numberField(`Warn at, ${unit}`, zone, `warning_${key}`),
          numberField(`Limit, ${unit}`, zone, `limit_${key}`),
        ),
      );
    return html(
      "div",
      { class: "entry" },
      fields(
        html("label", {}, "Name", html("input", { value: zone.name, maxlength: 100, oninput })),
        removeButton(draft.zones, index, "this zone"),
      ),
      html("p", { class: "zone-figures" }),
      html(
        "details",
        {},
        html("summary", {}, "Area and alerts"),
        html(
          "div",
          { class: "own-area" },
          fields(numberField("Area in m², if you know it", zone, "area_m2")),
        ),
        MEASURES.map(limits),
      ),
    );
  }

  const note = (text) => html("p", { class: "muted" }, text);
  show(
    byId("scene-zones"),
    draft.zones.length
      ? draft.zones.map(zoneEntry)
      : note("None yet. Choose “Draw zone” and click its corners."),
    draft.ignore.map((_, index) =>
      html(
        "div",
        { class: "entry" },
        fields(
          html("label", {}, `Ignored region ${index + 1}`),
          removeButton(draft.ignore, index, "this region"),
        ),
      ),
    ),
  );
  show(
    byId("scene-floor"),
    html("p", { id: "floor-note", class: "muted" }),
    draft.floorPoints.map((point, index) =>
      fields(
        html("b", {}, index + 1),
        ["x", "y"].map((axis) =>
          numberField(`${axis}, metres`, point, axis, `Floor point ${index + 1} ${axis}`),
        ),
        removeButton(draft.floorPoints, index, `floor point ${index + 1}`),
      ),
    ),
    draft.floorPoints.length > 0 &&
      fields(
        numberField("Camera height in metres, if you know it", draft.ground, "camera_height_m"),
      ),
    html(
      "details",
      { open: draft.hasDrone && "" },
      html("summary", {}, "A drone looking straight down"),
      fields(
        numberField("Height, metres", draft.drone, "height_m"),
        numberField("Field of view across, °", draft.drone, "horizontal_fov_deg"),
      ),
    ),
  );
}

export function drawFigures(draft, answer) {
  const all = (selector) => byId("scene-zones").querySelectorAll(selector);
  all(".own-area").forEach((part) => (part.hidden = draft.isCalibrated));
  all(".needs-floor").forEach((part) => (part.hidden = !draft.isCalibrated));
  all(".zone-figures").forEach((line, index) => {
    const zone = answer?.row.zones[index];
    if (!zone) return show(line, "–");
    const parts = [
      zone.low != null && ` (${range(zone)})`,
      ...derivedFigures(zone).map((text) => `, ${text}`),
      zone.seen_m2 != null && `, on ${zone.seen_m2.toFixed(1)} m²`,
      zone.seen_m2 < zone.area_m2 && " in view",
    ];
    show(
      line,
      html("strong", {}, `${whole(zone.count)} people`),
      parts,
      " ",
      levelBadge(zone.over),
    );
  });
  byId("floor-note").textContent = answer?.floor
    ? `The camera is ${answer.floor.camera_height_m} m high. Check that each square of the grid is ${answer.floor.step_m} m across on the floor. Zones now mean where people stand: each counts the heads inside its blue line.`
    : "Mark four or more points on the floor and type where each is, in metres. Until then, zones are drawn around heads.";
}
