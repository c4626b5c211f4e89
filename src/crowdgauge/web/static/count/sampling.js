// Checking by sampling: which tile is next, and what the user has marked in it.
import { html, range, whole } from "../dom.js";
import { isInBox } from "../dots.js";
import { changeWork, modelOf, photoWith, workOn } from "./album.js";
import { postWithPhoto } from "./results.js";

const SURROUNDINGS = 0.35;
const LEAST_SURROUNDINGS_PX = 20;

export const tilesChecked = (sample) => sample?.tiles.filter(({ heads }) => heads).length ?? 0;

export async function drawSample(photo) {
  const model = modelOf(photo);
  const sample = await (await postWithPhoto("sample", photo)).json();
  const now = photoWith(photo.id);
  // The menu may name another model by now.
  if (now && modelOf(now) === model) return changeWork(now, { sample, draft: null });
}

export function surroundings([left, top, right, bottom]) {
  const side = Math.sqrt((right - left) * (bottom - top));
  const margin = Math.max(LEAST_SURROUNDINGS_PX, SURROUNDINGS * side);
  return [left - margin, top - margin, right + margin, bottom + margin];
}

// The next tile's dots are a `draft` until the user accepts them, and count for nothing till then.
export function dotsInTile(photo, index, dots) {
  const { sample, draft } = workOn(photo);
  const { box, heads } = sample.tiles[index];
  return heads ?? draft ?? dots.filter((dot) => isInBox(dot, box));
}

export function markTile(photo, index, heads, { ignored, isAccepted }) {
  const { sample, draft } = workOn(photo);
  const isNext = !sample.tiles[index].heads;
  if (isNext && !isAccepted) return changeWork(photo, { draft: heads });
  const tiles = sample.tiles.with(index, { ...sample.tiles[index], heads });
  const regions = new Map([...sample.ignore, ...ignored].map((region) => [`${region}`, region]));
  const ignore = [...regions.values()];
  return changeWork(photo, { sample: { ...sample, tiles, ignore }, draft: isNext ? null : draft });
}

export function describeCheck(sample, { row, check }) {
  const done = tilesChecked(sample);
  const note = (text, kind = "muted") => html("p", { class: kind }, text);
  if (check.is_outdated)
    return note(
      "Parts that were ignored during the check now count, so it no longer gives a total. " +
        "Undo that change, or start again.",
      "error",
    );
  if (!done)
    return note(
      "Correct the dots in some small tiles, drawn at random. That gives a total and a range " +
        `that do not rest on the model being right. Aim for ${check.advised_tiles} tiles.`,
    );
  const [fewest, advised] = [check.fewest_tiles, check.advised_tiles];
  let advice = `Aim for ${advised}.`;
  if (done < fewest) advice = `A total needs ${fewest}. Aim for ${advised}.`;
  if (done >= advised) advice = "That is enough. More make the range narrower.";
  if (done === sample.tiles.length) advice = "There are no more to check.";
  const total = { low: row.checked_low, high: row.checked_high };
  return [
    html("progress", { max: advised, value: done, "aria-label": "Tiles checked" }),
    note(`${done} of ${whole(sample.tiles_in_all)} tiles checked. ${advice}`),
    row.checked_count != null &&
      note(`Checked total: ${whole(row.checked_count)} (${range(total)})`, ""),
    check.has_later_corrections &&
      note("Dots that you corrected after the check began do not change its total."),
  ];
}
