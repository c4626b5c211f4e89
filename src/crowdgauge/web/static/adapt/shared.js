// What the parts of the Adapt page share: the chosen camera's state, and ways to show it.
import { html, show, toast } from "../dom.js";

export const pathOf = (camera, rest) => `v1/adapting/${encodeURIComponent(camera)}/${rest}`;

class Session extends EventTarget {
  camera = null;
  state = null;
  #changes = 0;

  choose(camera) {
    Object.assign(this, { camera, state: null });
    this.dispatchEvent(new Event("change"));
  }

  // `send(path)` answers with the state, which is dropped if a change has overtaken it.
  async read(send, rest) {
    const changes = this.#changes;
    const state = await send(pathOf(this.camera, rest));
    if (changes === this.#changes) this.#show(state);
  }

  async change(send, rest, content, camera = this.camera) {
    const answer = await send(pathOf(camera, rest), content);
    const state = answer instanceof Response ? await answer.json() : answer;
    this.#changes++;
    this.#show(state);
  }

  #show(state) {
    if (state.camera !== this.camera) return;
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();

// A handler that shows its errors, and takes no second click while it works.
export function action(act) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await act(event);
    } catch (error) {
      toast(error);
    }
    isBusy = false;
  };
}

export const button = (text, act, kind) =>
  html("button", { onclick: action(act), class: kind }, text);

const shownFrom = new WeakMap();

// Only when `facts` have changed, so that polling never takes the focus or a click away.
export function redraw(parent, facts, build) {
  const text = JSON.stringify(facts);
  if (shownFrom.get(parent) === text) return;
  shownFrom.set(parent, text);
  const hadFocus = parent.contains(document.activeElement);
  show(parent, build());
  if (!hadFocus) return;
  const heir = parent.closest(".card").querySelector("[aria-current], h2[tabindex], select");
  heir?.focus({ preventScroll: true });
}

export const plural = (count, one, many = `${one}s`) =>
  `${count.toLocaleString()} ${count === 1 ? one : many}`;

export const when = (utc) =>
  new Date(utc).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 90) return plural(seconds, "second");
  if (seconds < 5400) return plural(Math.round(seconds / 60), "minute");
  return plural(Math.round(seconds / 3600), "hour");
}

export const decimals = (value) =>
  value.toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 2 });
