// Work that outlives a reload: kept in this browser (IndexedDB), and never on the server.
import { toast } from "./dom.js";

const TABLE = "values";
const MOST_UNDOS = 100;

const answerTo = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

// A File is only a pointer to the disk, which breaks when the file is renamed or changed.
export const ownCopy = async (file) =>
  new File([await file.arrayBuffer()], file.name, { type: file.type });

// Values by key. Where the browser refuses to keep them, the user is told, and they last
// until the tab is closed.
export class Store {
  #database;
  #unkept = new Map();

  constructor(name) {
    this.name = `crowdgauge-${name}`;
    this.#database = (async () => {
      const opening = indexedDB.open(this.name, 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
      return answerTo(opening);
    })().catch(() => null);
  }

  async get(key) {
    return this.#unkept.get(key) ?? this.#read((table) => table.get(key));
  }

  async keys() {
    const kept = (await this.#read((table) => table.getAllKeys())) ?? [];
    return [...new Set([...kept, ...this.#unkept.keys()])];
  }

  async set(key, value) {
    this.#unkept.set(key, value);
    if (!(await this.#write((table) => table.put(value, key))))
      toast(new Error("This browser cannot keep more work. Download it before you leave."));
    else if (this.#unkept.get(key) === value) this.#unkept.delete(key);
  }

  async delete(key) {
    this.#unkept.delete(key);
    await this.#write((table) => table.delete(key));
  }

  async clear() {
    this.#unkept.clear();
    await this.#write((table) => table.clear());
  }

  async #read(ask) {
    const database = await this.#database;
    return database ? answerTo(ask(database.transaction(TABLE).objectStore(TABLE))) : undefined;
  }

  async #write(change) {
    const database = await this.#database;
    return new Promise((resolve) => {
      const transaction = database.transaction(TABLE, "readwrite");
      transaction.oncomplete = () => resolve(true);
      transaction.onabort = () => resolve(false);
      change(transaction.objectStore(TABLE));
      transaction.commit();
    }).catch(() => false);
  }
}

// One stored value with its undo and redo, the same in every tab. Replace the value; never change
// it in place. It is written at every change, so keep photos under keys of their own.
export class Undoable extends EventTarget {
  #state;
  #lastGroup;

  static async open(store, key, initial) {
    const state = (await store.get(key)) ?? { past: [], value: initial, future: [] };
    return new Undoable(store, key, state);
  }

  constructor(store, key, state) {
    super();
    Object.assign(this, { store, key, tabs: new BroadcastChannel(`${store.name}/${key}`) });
    this.#state = state;
    this.tabs.onmessage = ({ data }) => this.#take(data);
  }

  get value() {
    return this.#state.value;
  }

  get everyValue() {
    return [...this.#state.past, this.value, ...this.#state.future];
  }

  get canUndo() {
    return this.#state.past.length > 0;
  }

  get canRedo() {
    return this.#state.future.length > 0;
  }

  // Changes in a row that name one `group`, such as the keys typed into a field, undo together.
  change(value, { group } = {}) {
    const { past } = this.#state;
    const goesOn = group != null && group === this.#lastGroup;
    const steps = goesOn ? past : [...past, this.value].slice(-MOST_UNDOS);
    return this.#save({ past: steps, value, future: [] }, group);
  }

  undo() {
    const { past, value, future } = this.#state;
    if (!this.canUndo) return;
    return this.#save({ past: past.slice(0, -1), value: past.at(-1), future: [value, ...future] });
  }

  redo() {
    const { past, value, future } = this.#state;
    if (!this.canRedo) return;
    return this.#save({ past: [...past, value], value: future[0], future: future.slice(1) });
  }

  // Start afresh, with nothing to undo.
  reset(value) {
    return this.#save({ past: [], value, future: [] });
  }

  close() {
    this.tabs.close();
  }

  #save(state, group) {
    const saved = this.store.set(this.key, state);
    this.tabs.postMessage(state);
    this.#take(state, group);
    return saved;
  }

  #take(state, group) {
    this.#state = state;
    this.#lastGroup = group;
    this.dispatchEvent(new Event("change"));
  }
}

// Two buttons and the usual keys, for whichever Undoable `current` gives. Returns a function
// that brings the buttons up to date.
export function bindUndo(undoButton, redoButton, current) {
  undoButton.onclick = () => current()?.undo();
  redoButton.onclick = () => current()?.redo();
  addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key)) return;
    const isTyping = event.target.matches("textarea, input:not([type=radio], [type=checkbox])");
    if (isTyping || !undoButton.checkVisibility()) return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redoButton : undoButton).click();
  });
  return () => {
    undoButton.disabled = !current()?.canUndo;
    redoButton.disabled = !current()?.canRedo;
  };
}
