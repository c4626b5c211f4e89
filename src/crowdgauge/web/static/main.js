import { addDropped } from "./count/count.js";
import { byId } from "./dom.js";
import { watchCameras } from "./live/live.js";
import { openScenePhoto } from "./scene/scene.js";

const PAGES = [...document.querySelectorAll("header nav a")].map((link) => link.hash.slice(1));
const currentPage = () => PAGES.find((page) => location.hash === `#${page}`) ?? PAGES[0];

function showPage() {
  for (const page of PAGES) {
    byId(page).hidden = page !== currentPage();
    document.querySelector(`nav a[href="#${page}"]`).ariaCurrent = byId(page).hidden
      ? null
      : "page";
  }
  scrollTo(0, 0);
}

function takeDrop(event) {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  const files = [...event.dataTransfer.files];
  if (event.type !== "drop" || !files.length) return;
  if (currentPage() === "scene") return openScenePhoto(files[0]);
  if (currentPage() === "total")
    return byId("total").dispatchEvent(new CustomEvent("files", { detail: files }));
  location.hash = "count";
  addDropped(event.dataTransfer);
}

addEventListener("hashchange", showPage);
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, takeDrop);
for (const button of document.querySelectorAll("[data-pick]")) {
  button.onclick = () => byId(button.dataset.pick).click();
}
showPage();
watchCameras();
