// The wall's forms.
import { html, show } from "../dom.js";
import { readNumber } from "../numbers.js";

// Closing a form with Esc or Cancel keeps what was typed, until it is next opened.
const unfinished = new Map();

export const field = (label, control, hint) =>
  html(
    "div",
    { class: "field" },
    html("label", {}, label, control),
    hint && html("small", {}, hint),
  );

export const textInput = (value, properties = {}) =>
  html("input", { value, autocomplete: "off", spellcheck: "false", ...properties });

// A saved 1.125 gets a 0, so that it is not queried as perhaps 1125.
export const numberInput = (value) =>
  textInput(readNumber(value).choices ? `${value}0` : value, { inputmode: "decimal" });

export const choice = (options, chosen) =>
  html(
    "select",
    {},
    options.map(([value, text]) =>
      html("option", { value, selected: String(value) === String(chosen) && "" }, text),
    ),
  );

export class FieldError extends Error {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

// `actions` are [text, act] with the main one first. The form closes unless `act` returns false.
// An error that starts with a key of `controls`, as the server's do, is shown beside that control.
export function openForm({ key, title, content, controls = {}, actions, closeText = "Cancel" }) {
  const fault = html("p", { class: "error", role: "alert", hidden: "" });
  const inputs = () => [...dialog.querySelectorAll("input:not([type=file]), select")];
  let isDone = false;

  function showFault(error) {
    const [, name, cause] = error.message.match(/^(\w+): (.+?)(; \w+: |$)/) ?? [];
    const named = Object.hasOwn(controls, name) && controls[name];
    const control = error.control ?? named;
    const labelOf = (key) => `“${controls[key]?.labels[0].firstChild.textContent ?? key}”`;
    const words = (named ? cause : error.message)
      .replace("Input should be", "it must be")
      .replace(/\b(warning|limit)_\w+/g, labelOf);
    show(fault, named ? `${words[0].toUpperCase()}${words.slice(1)}` : words);
    fault.hidden = false;
    if (control) {
      control.closest("details")?.setAttribute("open", "");
      control.closest(".field").append(fault);
      control.ariaInvalid = true;
      control.focus();
    } else buttons.before(fault);
    fault.scrollIntoView({ block: "nearest" });
  }

  async function run(button, act) {
    fault.hidden = true;
    for (const input of inputs()) input.ariaInvalid = null;
    for (const one of acting) one.disabled = true;
    button.classList.add("busy");
    try {
      isDone = (await act()) !== false;
      if (isDone) dialog.close();
    } catch (error) {
      showFault(error);
    }
    button.classList.remove("busy");
    for (const one of acting) one.disabled = false;
  }

  function keepUnfinished() {
    const typed = inputs().map(({ value, checked }) => ({ value, checked }));
    if (isDone) unfinished.delete(key);
    else unfinished.set(key, { before, typed });
    dialog.remove();
  }

  const acting = actions.map(([text, act], index) =>
    html(
      "button",
      {
        class: index ? null : "primary",
        type: index ? "button" : "submit",
        onclick: (event) => {
          event.preventDefault();
          run(event.target, act);
        },
      },
      text,
    ),
  );
  const close = html("button", { type: "button", onclick: () => dialog.close() }, closeText);
  const buttons = html("div", { class: "buttons" }, acting, close);
  const dialog = html(
    "dialog",
    { class: "form-dialog", "aria-label": title, onclose: keepUnfinished },
    html("form", {}, html("h2", {}, title), content, buttons),
  );
  // What was typed is of no use once the settings behind it have changed.
  const before = JSON.stringify(inputs().map(({ value, checked }) => [value, checked]));
  const earlier = unfinished.get(key);
  if (earlier?.before === before) {
    inputs().forEach((input, index) => Object.assign(input, earlier.typed[index]));
  }
  document.body.append(dialog);
  dialog.showModal();
}

export function newName(control, { cameras, groups }) {
  const name = control.value.trim();
  // An address cannot hold a part that is only dots.
  if (!name.replaceAll(".", "")) throw new FieldError(control, "Give it a name.");
  if (groups.includes(name) || cameras.some((camera) => camera.name === name)) {
    throw new FieldError(control, "A camera or a group has that name already.");
  }
  return name;
}

// Null if it is empty.
export function numberIn(control) {
  const { value, problem } = readNumber(control.value);
  if (problem) throw new FieldError(control, problem);
  return value;
}
