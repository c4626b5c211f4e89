// Keeps each photo's figures up with the work on it. Counting and measuring queue apart, so that
// an edit never waits behind a long list of photos.
import { request } from "../api.js";
import { countPhoto, resurvey } from "../counted.js";
import {
  countedOf,
  fileOf,
  modelOf,
  photoWith,
  photos,
  statedWork,
  store,
  workText,
} from "./album.js";

const PATIENCE_MS = 15_000;
const TIMEOUT_MS = 600_000;

const known = new Map(); // id -> model -> { isCounted, result, failure }
const signatures = new WeakMap();
let page = { first: () => null, redraw: () => {} };
let lateRequests = 0;

export const isServerLate = () => lateRequests > 0;

const byModel = (id) => known.get(id) ?? known.set(id, new Map()).get(id);

function stateOf(id, model) {
  return byModel(id).get(model) ?? byModel(id).set(model, {}).get(model);
}

function signatureOf(photo, model) {
  const cached = signatures.get(photo) ?? signatures.set(photo, new Map()).get(photo);
  if (!cached.has(model)) cached.set(model, JSON.stringify(statedWork(photo, model)));
  return cached.get(model);
}

// `result` is the last that the server gave. It stays when a later request fails.
export function statusOf(photo, model = modelOf(photo)) {
  const { isCounted, result, failure } = stateOf(photo.id, model);
  const signature = signatureOf(photo, model);
  const isFresh = result?.signature === signature;
  const hasFailed = !isFresh && failure && (!isCounted || failure.signature === signature);
  return { isCounted, result, isFresh, error: hasFailed ? failure.message : null };
}

export const modelsThatCounted = ({ id }) =>
  [...byModel(id)].filter(([, state]) => state.isCounted).map(([model]) => model).sort();

// `first` gives the photo in view, which goes before the others.
export async function openResults(first, redraw) {
  page = { first, redraw };
  for (const key of await store.keys()) {
    const [, id, part, model] = key.match(/^(.+?)\/(counted|result)\/(.*)$/s) ?? [];
    if (part === "counted") stateOf(id, model).isCounted = true;
    if (part === "result") stateOf(id, model).result = await store.get(key);
  }
}

export const forgetResults = () => known.clear();

export function retry(photo) {
  for (const state of byModel(photo.id).values()) state.failure = null;
  catchUp();
}

export async function keepCounted(id, model, counted) {
  await store.set(`${id}/counted/${model}`, counted);
  stateOf(id, model).isCounted = true;
}

async function patiently(asking) {
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    lateRequests += 1;
    page.redraw();
  }, PATIENCE_MS);
  return asking.finally(() => {
    clearTimeout(timer);
    lateRequests -= isLate;
    if (isLate) page.redraw();
  });
}

export const post = (path, body, headers) =>
  patiently(request(`v1/work/${path}`, { method: "POST", body, headers, timeoutMs: TIMEOUT_MS }));

export const postList = (path, items) =>
  post(path, JSON.stringify(items), { "Content-Type": "application/json" });

export async function postWithPhoto(path, photo, fields = {}) {
  const body = new FormData();
  body.set("image", await fileOf(photo));
  body.set("work", new Blob([await workText(photo)]));
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return post(path, body);
}

// Browsers cannot show every format, so the server makes the picture. It is asked for only once.
export async function pictureOf(photo) {
  const kept = await store.get(`${photo.id}/picture`);
  if (kept) return kept;
  const body = new FormData();
  body.set("image", await fileOf(photo));
  const { photo: picture } = await (await post("photo", body)).json();
  if (photoWith(photo.id)) store.set(`${photo.id}/picture`, picture);
  return picture;
}

export const layersOf = (photo, model = modelOf(photo)) => store.get(`${photo.id}/layers/${model}`);

async function count(photo, model) {
  const { counted } = await patiently(countPhoto(await fileOf(photo), { model, withPhoto: false }));
  if (photoWith(photo.id)) await keepCounted(photo.id, model, { ...counted, source: photo.name });
}

async function measure(photo, model) {
  const { scene, ...work } = statedWork(photo, model);
  const counted = await countedOf(photo, model);
  const answer = await patiently(resurvey(counted, scene, { points: true, ...work }));
  if (!photoWith(photo.id)) return;
  const { points, ...row } = answer.row;
  const { heat, legend, check, doubts_in_words: doubts } = answer;
  const result = { row, check, doubts, signature: signatureOf(photo, model) };
  const layers = { heat, legend, points, corrections: work.corrections };
  await store.set(`${photo.id}/layers/${model}`, layers);
  if (!photoWith(photo.id)) return;
  stateOf(photo.id, model).result = result;
  await store.set(`${photo.id}/result/${model}`, result);
}

function queue(modelsOf, isDue, job) {
  let isRunning = false;
  const next = () =>
    [page.first(), ...photos()]
      .flatMap((photo) => (photo ? modelsOf(photo).map((model) => [photo, model]) : []))
      .find((task) => !statusOf(...task).error && isDue(statusOf(...task)));
  return async () => {
    if (isRunning) return;
    isRunning = true;
    for (let task; (task = next());) {
      const [photo, model] = task;
      await job(photo, model).catch(({ message }) => {
        stateOf(photo.id, model).failure = { message, signature: signatureOf(photo, model) };
      });
      catchUp();
    }
    isRunning = false;
  };
}

const queues = [
  queue(
    (photo) => [modelOf(photo)],
    ({ isCounted }) => !isCounted,
    count,
  ),
  queue(modelsThatCounted, ({ isFresh }) => !isFresh, measure),
];

export function catchUp() {
  for (const run of queues) run();
  page.redraw();
}
