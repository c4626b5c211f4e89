// The Model menu, which every page reads. The choice outlives a reload.
import { getJson } from "../api.js";
import { byId, html, show, toast } from "../dom.js";

const NOTES = {
  fast: "quick, and enough for most photos",
  accurate: "slower, and closer to the truth",
  "deep-fusion": "a research paper's network, for comparison only",
};

export const modelMenu = byId("model");

export const aboutModel = (name) => NOTES[name] ?? "your own model";

export const modelsListed = fillModelMenu();

async function fillModelMenu() {
  const names = await getJson("v1/models").catch((error) => (toast(error), []));
  const option = (value) =>
    html("optgroup", { label: aboutModel(value) }, html("option", { value }, value));
  show(modelMenu, names.map(option));
  // A server that is started with another default means that one to be used.
  const key = `model, where the default is ${names[0]}`;
  try {
    if (names.includes(localStorage.getItem(key))) modelMenu.value = localStorage.getItem(key);
    modelMenu.addEventListener("change", () => localStorage.setItem(key, modelMenu.value));
  } catch {
    // The browser keeps nothing for this site, which the Store says once there is work to lose.
  }
}
