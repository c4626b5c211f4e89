import { html, range, show, whole } from "../dom.js";
import { showHistoryOf } from "../history/history.js";
import { Card, action } from "./card.js";
import { editGroup, resetOccupancy } from "./group-form.js";
import { occupancyDetails, zoneDetails } from "./places.js";
import { FAULTS, sentence } from "./words.js";

export class GroupCard extends Card {
  #details = html("div", { class: "place" });
  #fault = html("p", { class: "error", role: "status" });
  #reset = action("Reset", () => resetOccupancy(this.name));

  constructor(name) {
    super(name, "group");
    this.element.append(
      this.#fault,
      this.#details,
      html(
        "div",
        { class: "buttons" },
        action("History", () => showHistoryOf(name)),
        action("Settings", () => editGroup(this.row.group)),
        this.#reset,
      ),
    );
  }

  update(row, notices) {
    const [total] = row.zones ?? [];
    const isBlind = total?.count == null;
    const isOccupancy = Boolean(row.group.occupancy);
    this.showState(row, notices, isBlind);
    const spread = total?.high == null ? "" : ` (${range(total)})`;
    show(
      this.figure,
      !isBlind && !isOccupancy && row.status !== "ok" && html("small", {}, "at least "),
      isBlind ? "?" : whole(total.count),
      html("small", {}, isOccupancy ? " inside" : ` people${spread}`),
    );
    show(
      this.#details,
      total && zoneDetails(total, row),
      row.occupancy && occupancyDetails(row.occupancy),
    );
    const fault =
      row.status === "ok" ? "" : row.error ? sentence(row.error) : FAULTS[row.status][1];
    if (this.#fault.textContent !== fault) this.#fault.textContent = fault;
    this.#fault.hidden = !fault;
    this.#reset.hidden = !row.occupancy;
  }
}
