// Adding, testing, changing and removing a camera.
import { getJson, postJson, putJson, remove } from "../api.js";
import { html, show, whole } from "../dom.js";
import {
  FieldError,
  choice,
  field,
  newName,
  numberIn,
  numberInput,
  openForm,
  textInput,
} from "./dialog.js";
import { pathOf } from "./words.js";

const TURNS = [
  [0, "None"],
  [90, "90° clockwise"],
  [180, "Upside down"],
  [270, "90° anticlockwise"],
];

export async function editCamera(name = null) {
  const setup = await getJson("v1/setup");
  const present = setup.cameras.find((camera) => camera.name === name);
  const controls = controlsFor(present, setup.models);
  const trial = html("figure", { role: "status", hidden: "" });

  async function test() {
    trial.hidden = true;
    const path = pathOf("cameras", name ?? "new camera", "test");
    const { width, height, count, fault, picture } = await postJson(path, await entry());
    const found = fault ? `but ${fault}` : `and about ${whole(count)} people are in view`;
    const caption = `The camera answers with ${width} × ${height} pixels, ${found}.`;
    show(trial, html("img", { src: picture, alt: "" }), html("figcaption", {}, caption));
    trial.hidden = false;
    await trial.firstChild.decode();
    trial.scrollIntoView({ block: "nearest" });
    return false;
  }

  async function save() {
    const chosen = name ?? newName(controls.name, setup);
    await putJson(pathOf("cameras", chosen), await entry());
  }

  async function removeCamera() {
    const question = `Stop watching “${name}”? Its alerts are withdrawn. Its history is kept.`;
    return confirm(question) && remove(pathOf("cameras", name));
  }

  const entry = () => entryOf(controls, present);
  openForm({
    key: `camera ${name}`,
    title: present ? `Settings of ${name}` : "Add a camera",
    controls,
    content: [...fieldsFor(controls, present, setup), trial],
    actions: [["Save", save], ["Test", test], ...(present ? [["Remove", removeCamera]] : [])],
  });
}

function controlsFor(present, models) {
  const named = models.map((model) => [model, model]);
  if (present?.model && !models.includes(present.model))
    named.push([present.model, "Its own file"]);
  return {
    name: textInput("", { maxlength: 100 }),
    source: textInput("", { placeholder: present?.source_shown ?? "rtsp://192.168.1.20/stream" }),
    user: textInput(""),
    password: textInput("", { type: "password", autocomplete: "new-password" }),
    model: choice([["", "Default"], ...named], present?.model ?? ""),
    every_s: numberInput(present?.every_s ?? 1),
    stall_after_s: numberInput(present?.stall_after_s ?? 3),
    rotate: choice(TURNS, present?.rotate ?? 0),
    aspect: textInput(present?.aspect, { placeholder: "As sent" }),
    certificate_pem: html("input", { type: "file", accept: ".pem,.crt,.cer" }),
  };
}

function fieldsFor(controls, present, setup) {
  const pair = (...fields) => html("div", { class: "pair" }, fields);
  const addressHint = present
    ? "Leave it empty to keep the address and its password, which is never shown."
    : "From the camera's manual: rtsp://…, http://…, or a webcam's number, such as 0.";
  const certificateHint = present?.certificate
    ? "One is in use. Choose a file to replace it."
    : "Only for an https:// or rtsps:// camera that signs its own, in PEM format.";
  return [
    !present &&
      field("Name", controls.name, "Alerts and the history use it. It cannot be changed."),
    field("Address", controls.source, addressHint),
    pair(field("User", controls.user), field("Password", controls.password)),
    pair(field("Model", controls.model), field("Turn the picture", controls.rotate)),
    html(
      "details",
      {},
      html("summary", {}, "More settings"),
      field("True shape", controls.aspect, "Such as 16:9, if people look too thin or too wide."),
      pair(
        field("Seconds between counts", controls.every_s),
        field("Seconds until “no signal”", controls.stall_after_s),
      ),
      field("Certificate", controls.certificate_pem, certificateHint),
      html("p", { class: "muted" }, `Cameras are saved in ${setup.cameras_file}`),
    ),
  ];
}

async function entryOf(controls, present) {
  return {
    source: addressIn(controls, present),
    model: controls.model.value || null,
    every_s: numberIn(controls.every_s) ?? undefined,
    stall_after_s: numberIn(controls.stall_after_s) ?? undefined,
    rotate: Number(controls.rotate.value),
    aspect: controls.aspect.value.trim() || null,
    certificate_pem: await controls.certificate_pem.files[0]?.text(),
  };
}

// Undefined keeps the address that the server has.
function addressIn({ source, user, password }, present) {
  const address = source.value.trim();
  const hasLogIn = user.value || password.value;
  if (!address && present && !hasLogIn) return undefined;
  if (!address) throw new FieldError(source, "Type the camera's whole address.");
  if (!hasLogIn) return address;
  const logIn = [user.value.trim(), password.value].map(encodeURIComponent).join(":");
  return address.replace(/:\/\/([^/]*@)?/, () => `://${logIn}@`);
}
