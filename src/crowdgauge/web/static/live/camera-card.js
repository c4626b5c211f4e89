import { request } from "../api.js";
import { html, range, show, whole } from "../dom.js";
import { showHistoryOf } from "../history/history.js";
import { editCameraScene } from "../scene/scene.js";
import { editCamera } from "./camera-form.js";
import { Card, action } from "./card.js";
import { lineView, zoneView } from "./places.js";
import { Trend } from "./trend.js";
import { FAULTS, pathOf, sentence } from "./words.js";

const PICTURE_TIMEOUT_MS = 3000;
const NO_LIMITS = "No limit is set, so no crowd here raises an alert. Choose Edit scene.";

export class CameraCard extends Card {
  #fault = html("div", { class: "fault", role: "status" });
  #picture = html("img", { alt: "The latest frame with its heat map", hidden: "" });
  #places = html("ul", { class: "places" });
  #remarks = html("ul", { class: "remarks" });
  #trend;
  #faultDrawn = "";
  #isFetchingPicture = false;

  constructor(name) {
    super(name, "camera");
    this.#trend = new Trend(name);
    this.element.append(
      this.#places,
      this.#fault,
      this.#picture,
      this.#remarks,
      this.#trend.element,
      html(
        "div",
        { class: "buttons" },
        action("Edit scene", () => editCameraScene(name)),
        action("History", () => showHistoryOf(name)),
        action("Check counts", () => {
          sessionStorage.setItem("adapt-camera", name);
          location.hash = "adapt";
        }),
        action("Settings", () => editCamera(name)),
      ),
    );
  }

  update(row, notices, isVisible) {
    const isNew = row.utc !== this.row?.utc;
    const isBlind = row.count == null;
    this.showState(row, notices, isBlind);
    const spread = row.low == null ? "" : ` (${range(row)})`;
    show(this.figure, isBlind ? "?" : whole(row.count), html("small", {}, ` people${spread}`));
    this.#showFault(row, isBlind);
    show(
      this.#places,
      row.zones?.map((zone) => zoneView(zone, row)),
      row.lines?.map((line) => lineView(line, row)),
    );
    this.#showRemarks(row, isBlind);
    if (isVisible) this.#trend.refresh(row.count);
    if (isBlind) this.#picture.hidden = true;
    // It keeps its room, so that the wall does not jump as it is scrolled.
    else if (!isVisible) this.#picture.classList.add("stale");
    else if (isNew || this.#picture.matches("[hidden], .stale")) this.#fetchPicture();
  }

  #showFault({ status, error }, isBlind) {
    this.#fault.hidden = status === "ok";
    this.#fault.classList.toggle("whole", isBlind);
    if (status === "ok" || this.#faultDrawn === (this.#faultDrawn = status + error)) return;
    const [title, meaning] = FAULTS[status];
    show(this.#fault, html("strong", {}, title), meaning, error && html("small", {}, error));
  }

  #showRemarks(row, isBlind) {
    const remarks = [
      row.heads_too_small && "Heads are too small to count well, so there may be more.",
      row.doubts_text?.length && sentence(row.doubts_text.join("; ")),
      row.is_behind && "Counting has fallen behind.",
      !isBlind && row.movement_error && `Movement is unknown: ${row.movement_error}.`,
      !isBlind && !row.thresholds.length && NO_LIMITS,
    ].filter(Boolean);
    this.#remarks.hidden = !remarks.length;
    show(
      this.#remarks,
      remarks.map((remark) => html("li", {}, remark)),
    );
  }

  async #fetchPicture() {
    if (this.#isFetchingPicture) return;
    this.#isFetchingPicture = true;
    const path = pathOf("cameras", this.name, "heat.jpg");
    const picture = await request(path, { timeoutMs: PICTURE_TIMEOUT_MS })
      .then((response) => response.blob())
      .catch(() => null);
    this.#isFetchingPicture = false;
    // An old picture must not stay up as if it were current.
    this.#picture.hidden = !picture || this.row.count == null;
    if (!picture) return;
    this.#picture.classList.remove("stale");
    URL.revokeObjectURL(this.#picture.src);
    this.#picture.src = URL.createObjectURL(picture);
  }
}
