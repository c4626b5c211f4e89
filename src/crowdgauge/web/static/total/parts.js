// The joined picture, and the list of what each picture adds to the total.
import { byId, html, show, svg, whole } from "../dom.js";
import { Viewer } from "../viewer.js";

const viewer = new Viewer(byId("total-viewer"));

export function showParts(answer) {
  if (!answer) {
    viewer.setPhoto("", 1, 1);
    for (const parent of [viewer.marks, byId("total-parts")]) show(parent);
    return;
  }
  const { parts, photo, size } = answer;
  const [marks, buttons] = [parts.map(marksOf), parts.map(buttonOf)];
  function single(chosen) {
    marks.forEach((mark, n) => mark.classList.toggle("total-faded", chosen >= 0 && n !== chosen));
    buttons.forEach((button, n) => (button.ariaCurrent = String(n === chosen)));
    viewer.frame(chosen >= 0 ? boxAround(parts[chosen].outlines.flat()) : undefined);
  }
  buttons.forEach((button, n) => {
    button.onclick = () => single(button.ariaCurrent === "true" ? -1 : n);
  });
  viewer.setPhoto(photo, ...size);
  show(viewer.marks, marks);
  show(
    byId("total-parts"),
    buttons.map((button) => html("li", {}, button)),
  );
}

function marksOf({ colour, count, dots, outlines, label }, n) {
  const heads = dots.map((dot) => `M${dot}h0`).join("");
  return svg(
    "g",
    { color: colour },
    svg("path", { class: "dot-rims", d: heads }),
    svg("path", { class: "dots", d: heads }),
    outlines.map((outline) => svg("polygon", { class: "total-outline", points: outline.join(" ") })),
    label && svg("text", { x: label[0], y: label[1] }, `#${n + 1}: ${whole(count)}`),
  );
}

function buttonOf({ name, colour, count, label, outlines }, n) {
  const badge = html("span", { class: "badge" }, `#${n + 1}`);
  badge.style.background = colour;
  return html(
    "button",
    { disabled: !outlines.length, title: name },
    badge,
    html("span", { class: "total-name" }, name),
    html("span", {}, label ? whole(count) : "not needed"),
  );
}

function boxAround(points) {
  const along = (pick) => [0, 1].map((axis) => pick(...points.map((point) => point[axis])));
  return [...along(Math.min), ...along(Math.max)];
}
