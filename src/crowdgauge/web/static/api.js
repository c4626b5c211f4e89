import { byId } from "./dom.js";

const BUSY_RETRIES = 30;
let askingForToken = null;

function askForToken() {
  askingForToken ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    dialog.showModal();
    dialog.onclose = () => {
      // A header can only hold bytes, so the token is sent as its UTF-8.
      const bytes = new TextEncoder().encode(byId("token").value.trim());
      sessionStorage.setItem("token", String.fromCharCode(...bytes));
      askingForToken = null;
      resolve();
    };
  });
  return askingForToken;
}

export async function request(path, { timeoutMs, ...options } = {}) {
  for (let retries = 0; ;) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const signal = timeoutMs && AbortSignal.timeout(timeoutMs);
    const response = await fetch(path, { ...options, headers, signal }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) {
      // The token may have been typed while this request was under way.
      if (token === sessionStorage.getItem("token")) await askForToken();
    } else if (response.status === 429 && retries++ < BUSY_RETRIES) await pause(1000);
    else throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const getJson = async (path, options) => (await request(path, options)).json();

export function upload(path, image, { scene, points = false } = {}) {
  const body = new FormData();
  body.set("image", image);
  body.set("model", byId("model").value);
  body.set("points", points);
  if (scene) body.set("scene", JSON.stringify(scene));
  return request(path, { method: "POST", body });
}

export const preview = async (image, { withPhoto = false, ...fields }) =>
  (await upload(`v1/preview?with_photo=${withPhoto}`, image, fields)).json();
