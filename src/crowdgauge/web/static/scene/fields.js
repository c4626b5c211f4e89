// Fields that edit one value of the scene, and the faults that are shown beside them.
import { byId, html, show } from "../dom.js";
import { readNumber } from "../numbers.js";
import { fieldName, setAt, valueAt } from "./draft.js";
import { work } from "./work.js";

const forms = byId("scene-forms");

// While a field tells of its own edit, the forms must be left as they are.
export let isTyping = false;

function type(path, value) {
  isTyping = true;
  work.edit((scene) => setAt(scene, path, value), fieldName(path));
  isTyping = false;
}

// Faults in `path`, or in any part of it that has no place of its own, are shown at its end.
export const placeFor = (path, properties, ...children) =>
  html(
    "div",
    { ...properties, "data-field": fieldName(path) },
    ...children,
    html("div", { class: "fault error", id: `fault-${fieldName(path)}` }),
  );

export const row = (...children) => html("div", { class: "fields" }, ...children);

function field(label, path, properties) {
  const id = `scene-${fieldName(path)}`;
  const described = { id, "aria-describedby": `fault-${fieldName(path)}`, autocomplete: "off" };
  const input = html("input", { value: valueAt(work.scene, path), ...described, ...properties });
  return placeFor(path, { class: "field" }, html("label", {}, label, input));
}

export const textField = (label, path) =>
  field(label, path, { maxlength: 100, oninput: ({ target }) => type(path, target.value || null) });

// Text that is no number, or either of two, stays in the draft as text until it is settled.
export function numberField(label, path, { name, placeholder, isSigned } = {}) {
  function oninput({ target }) {
    const { value, problem } = readNumber(target.value);
    type(path, problem ? target.value : value);
  }
  // A phone's decimal keypad has no minus sign.
  const inputmode = isSigned ? "text" : "decimal";
  const place = field(label, path, { inputmode, "aria-label": name, placeholder, oninput });
  return Object.assign(place, { numberPath: path });
}

export function checkBox(label, path) {
  const onchange = ({ target }) => type(path, target.checked || null);
  const checked = Boolean(valueAt(work.scene, path)) && "";
  const id = `scene-${fieldName(path)}`;
  return html("label", {}, html("input", { type: "checkbox", id, checked, onchange }), ` ${label}`);
}

export function removeButton(name, remove) {
  // The second click of a double click would land on the next entry's button.
  const onclick = ({ detail: clicks }) => clicks < 2 && work.edit(remove);
  const label = `Remove ${name}`;
  return html("button", { class: "remove", "aria-label": label, title: label, onclick }, "✕");
}

export const fold = (id, title, ...children) =>
  html(
    "details",
    { id: `scene-fold-${id}` },
    html("summary", { id: `scene-${id}` }, title),
    ...children,
  );

export function typingFaults() {
  return [...forms.querySelectorAll(".field")].flatMap(({ numberPath: path }) => {
    const typed = path && valueAt(work.scene, path);
    const { problem, choices } = typeof typed === "string" ? readNumber(typed) : {};
    return problem ? [{ fields: [fieldName(path)], words: problem, choices, path }] : [];
  });
}

function placeOf(name) {
  const places = [...forms.querySelectorAll("[data-field]")];
  const isIn = ({ dataset: { field } }) =>
    name.startsWith(field) && /^($|[.[])/.test(name.slice(field.length));
  return places.filter(isIn).sort((a, b) => b.dataset.field.length - a.dataset.field.length)[0];
}

function choiceButton(path, value) {
  function onclick() {
    work.edit((scene) => setAt(scene, path, value));
    byId(`scene-${fieldName(path)}`).focus();
  }
  return html("button", { onclick }, `${value}`);
}

export function showFaults(faults) {
  for (const fault of forms.querySelectorAll(".fault")) show(fault);
  for (const place of forms.querySelectorAll(".faulty")) place.classList.remove("faulty");
  for (const input of forms.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
  for (const { fields, words, choices, path } of faults) {
    const places = fields.map(placeOf).filter(Boolean);
    for (const place of places) {
      place.classList.add("faulty");
      if (place.matches(".field, .floor-point"))
        for (const input of place.querySelectorAll("input")) input.ariaInvalid = true;
      for (let part = place; (part = part.parentElement.closest("details"));) part.open = true;
    }
    const buttons = choices?.map((value) => choiceButton(path, value));
    if (places.length) show(places[0].lastElementChild, html("p", {}, words), buttons);
  }
}

export function goToFault() {
  const fault = forms.querySelector(".fault:not(:empty)");
  fault?.parentElement.querySelector("input, button")?.focus({ preventScroll: true });
  fault?.scrollIntoView({ block: "center" });
}
