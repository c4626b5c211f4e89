import { html } from "./dom.js";

export const stem = (name) => name.replace(/\.[^.]*$/, "");

export const shortName = (path) => stem(path.split(/[\\/]/).at(-1));

export function download(name, content) {
  const href = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
