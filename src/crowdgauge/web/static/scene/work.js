// What is being edited: a loose photo's scene, a counted photo's or a camera's. Each has its own
// draft and undo, kept in the browser.
import { Store, Undoable } from "../store.js";

const store = new Store("scene");
const keyOf = ({ kind, id = "" }) => `${kind}/${encodeURIComponent(id)}/`;

class Work extends EventTarget {
  subject = null; // { kind: "loose" | "photo" | "camera", id }
  // Its value is { scene, pictureId, fileName, drawing: { tool, points } }.
  history = null;
  picture = null; // { file, counted, corrections, photo, view }
  #pictureId;

  get scene() {
    return this.history.value.scene;
  }

  get isOpen() {
    return Boolean(this.history?.value && this.picture);
  }

  async resume() {
    const subject = await store.get("subject");
    if (subject && !this.subject) await this.open(subject);
  }

  // `next` is given the stored value, if there is one, and gives the value to go on from.
  async open(subject, picture, next = (stored) => stored) {
    const history = await Undoable.open(store, `${keyOf(subject)}history`, null);
    const stored = history.value;
    if (picture) {
      const value = await next(stored);
      // Undo brings a loose scene's earlier photo back. The others only have their latest.
      const pictureId = subject.kind === "loose" ? `${Date.now()}` : "latest";
      await store.set(`${keyOf(subject)}picture/${pictureId}`, picture);
      const whole = { ...value, pictureId };
      if (!stored) await history.reset(whole);
      else if (JSON.stringify(whole) !== JSON.stringify(stored)) await history.change(whole);
    } else if (!stored) return history.close();
    this.history?.close();
    Object.assign(this, { subject, history, picture: null });
    this.#pictureId = null;
    history.addEventListener("change", () => this.#follow());
    await Promise.all([store.set("subject", subject), this.#follow(), this.#dropOldPictures()]);
  }

  // `change` edits a copy of the scene, and of the rest of the value.
  edit(change, group) {
    const value = structuredClone(this.history.value);
    const result = change(value.scene, value);
    // Version 1 has the benefit of the doubt, which is for floor points that were in use before.
    if (JSON.stringify(value.scene.ground) !== JSON.stringify(this.scene.ground))
      value.scene.version = 2;
    this.history.change(value, { group });
    return result;
  }

  replaceScene(scene, rest) {
    this.history.change({ ...this.history.value, scene, drawing: null, ...rest });
  }

  is(subject) {
    return this.subject != null && keyOf(this.subject) === keyOf(subject);
  }

  async changePicture(subject, changes) {
    const id = this.is(subject) ? this.#pictureId : "latest";
    const key = `${keyOf(subject)}picture/${id}`;
    const picture = await store.get(key);
    if (!picture) return;
    await store.set(key, Object.assign(picture, changes));
    if (!this.is(subject) || id !== this.#pictureId) return;
    this.picture = picture;
    this.dispatchEvent(new Event("change"));
  }

  // The value of any subject's history, whether or not it is on the page.
  async draftOf(subject) {
    return (await store.get(`${keyOf(subject)}history`))?.value;
  }

  // Something that undo must not change, such as the scene that a camera has in force.
  note(subject, value) {
    const key = `${keyOf(subject)}note`;
    return value === undefined ? store.get(key) : store.set(key, value);
  }

  // Without a subject, everything.
  async forget(subject) {
    const isShown = !subject || this.is(subject);
    if (isShown) {
      this.history?.close();
      Object.assign(this, { subject: null, history: null, picture: null });
      this.dispatchEvent(new Event("change"));
    }
    for (const key of await store.keys())
      if (!subject || key.startsWith(keyOf(subject)) || (isShown && key === "subject"))
        await store.delete(key);
  }

  async #follow() {
    const { history } = this;
    const { pictureId } = history.value;
    if (pictureId !== this.#pictureId) {
      const picture = await store.get(`${keyOf(this.subject)}picture/${pictureId}`);
      if (history !== this.history || pictureId !== history.value.pictureId) return;
      [this.picture, this.#pictureId] = [picture, pictureId];
    }
    this.dispatchEvent(new Event("change"));
  }

  async #dropOldPictures() {
    const start = `${keyOf(this.subject)}picture/`;
    const keys = await store.keys();
    const used = this.history?.everyValue.map(({ pictureId }) => start + pictureId) ?? [];
    for (const key of keys)
      if (key.startsWith(start) && !used.includes(key)) await store.delete(key);
  }
}

export const work = new Work();
