// The list of photos, with those that failed first, and a line that sums it up.
import { byId, html, show, whole } from "../dom.js";
import { photos } from "./album.js";
import { best } from "./figures.js";
import { statusOf } from "./results.js";

const entries = new Map();

function entryFor({ id, name, model }, choose) {
  if (entries.has(id)) return entries.get(id);
  const label = html("span", {}, name, model && " (work file)");
  const figure = html("span");
  const button = html("button", { title: name, onclick: () => choose(id) }, label, figure);
  return entries.set(id, { item: html("li", {}, button), button, figure }).get(id);
}

export function showList(chosen, choose) {
  const groups = { counted: [], failed: [], waiting: [] };
  const items = photos().map((photo) => {
    const { result, error } = statusOf(photo);
    const { item, button, figure } = entryFor(photo, choose);
    const group = result ? "counted" : error ? "failed" : "waiting";
    groups[group].push(item);
    const text = result ? whole(best(result.row).count) : error ? "failed" : "";
    if (figure.textContent !== text) figure.textContent = text;
    figure.className = { counted: "", failed: "error", waiting: "busy" }[group];
    button.setAttribute("aria-current", photo === chosen);
    return item;
  });
  const ordered = [...new Set([...groups.failed, ...items])];
  const shown = byId("count-list").children;
  if (shown.length !== ordered.length || ordered.some((item, at) => item !== shown[at])) {
    const focused = document.activeElement;
    show(byId("count-list"), ordered);
    if (byId("count-list").contains(focused)) focused.focus();
  }
  const summary = Object.entries(groups)
    .filter(([, members]) => members.length)
    .map(([group, members]) => `${whole(members.length)} ${group}`)
    .join(", ");
  if (byId("count-summary").textContent !== summary) byId("count-summary").textContent = summary;
}
