// Each zone's correction factor: what the checked frames offer, and what is in force.
import { getJson, putJson, remove } from "../api.js";
import { byId, html } from "../dom.js";
import { action, button, decimals, pathOf, redraw, session } from "./shared.js";
import { sendUnsent } from "./unsent.js";

const list = byId("adapt-factors");
let workedOutFrom = null;

function grounds() {
  const { camera, model, frames = [] } = session.state ?? {};
  return JSON.stringify([camera, model, frames.filter(({ state }) => state === "checked")]);
}

async function ask(send, query = "") {
  await sendUnsent();
  const asked = (workedOutFrom = grounds());
  redraw(list, "busy", () => html("p", { class: "busy" }, "Counting the checked frames…"));
  let zones = null;
  try {
    zones = await send(pathOf(session.camera, `corrections${query}`));
  } finally {
    if (asked === workedOutFrom) redraw(list, zones, () => zones && cards(zones));
  }
}

function cards(zones) {
  if (zones.length) return zones.map(card);
  return html("p", {}, "This camera has no zones. Draw them with “Edit scene” on Live.");
}

function card({ zone, factor, mae, corrected_mae: corrected, why_not: whyNot, ...now }) {
  const query = `?${new URLSearchParams({ zone })}`;
  const drop = async (path) => (await remove(path)).json();
  const present = now.present_factor && `× ${decimals(now.present_factor)}`;
  const isInForce = present && !now.has_lapsed;
  const isNew = factor && !(isInForce && factor === now.present_factor);
  const badge = isInForce && html("span", { class: "badge checked" }, `${present} in force`);
  const error = mae == null ? "" : `The mean error is ${decimals(mae)} people. `;
  const finding = factor
    ? `A factor of ${decimals(factor)} lowers the mean error from ${decimals(mae)} to ` +
      `${decimals(corrected)} people, on frames that it was not fitted to.`
    : `${error}No factor is offered. ${whyNot}`;
  return html(
    "article",
    { "aria-label": zone },
    html("h3", {}, `${zone} `, badge),
    html("p", {}, finding),
    now.has_lapsed &&
      html(
        "p",
        { class: "error" },
        `Its factor, ${present}, was for another model, and is not used.`,
      ),
    (isNew || present) &&
      html(
        "div",
        { class: "buttons" },
        isNew && button("Use this factor", () => ask(putJson, query), "primary"),
        present && button("Remove factor", () => ask(drop, query)),
      ),
  );
}

byId("adapt-find-factors").onclick = action(() => ask(getJson));
session.addEventListener("change", () => {
  if (grounds() === workedOutFrom) return;
  workedOutFrom = null;
  redraw(list, null, () => null);
});
