// Fine-tunes: starting one, its progress, its result, and the model in force.
import { postJson, putJson, remove } from "../api.js";
import { byId, html } from "../dom.js";
import { action, button, decimals, duration, plural, redraw, session, when } from "./shared.js";
import { sendUnsent } from "./unsent.js";

const INSTALL = 'pip install ".[train]"';
const form = byId("adapt-tune-form");
const bar = html("progress", { "aria-label": "Fine-tuning" });
const stage = html("p");

function nameOf(model) {
  const run = session.state.runs.find(({ id }) => id === model);
  return run ? `the fine-tune of ${when(run.utc)}` : model;
}

function draw() {
  const { state } = session;
  if (!state) return;
  const checked = state.frames.filter((frame) => frame.state === "checked").length;
  const running = state.runs.find(({ status }) => status === "running");
  form.hidden = !state.can_fine_tune || !state.is_watched || Boolean(running);
  form.querySelector("button").disabled = checked < state.fewest_checked;
  byId("adapt-tune-note").textContent = note(state, checked, running);
  if (running) drawProgress(running);
  const runs = state.runs.map(({ progress, ...rest }) => rest);
  redraw(byId("adapt-runs"), [runs, state.is_watched], () => runs.toReversed().map(runCard));
  redraw(byId("adapt-model"), [state.camera, state.model], modelInForce);
}

function note(state, checked, running) {
  if (!state.can_fine_tune)
    return `This server cannot fine-tune. To add that, run this in its folder: ${INSTALL}`;
  if (running) return "Watching goes on meanwhile. You can close this page.";
  if (checked < state.fewest_checked)
    return `Check at least ${state.fewest_checked} frames first. ${checked} so far.`;
  return "The latest checked frames are held out, to test the result. It takes some minutes.";
}

function drawProgress({ steps, progress: { stage: name, step, seconds_left: left } }) {
  if (name === "learning") bar.value = step / steps;
  else bar.removeAttribute("value");
  stage.textContent = {
    starting: "Starting…",
    learning: `Step ${step} of ${steps}${left == null ? "" : `, about ${duration(left)} left`}`,
    testing: "Testing it on the held-out frames…",
  }[name];
}

function modelInForce() {
  const { is_watched: isWatched, model, runs } = session.state;
  if (!isWatched) return html("p", {}, "This camera has been removed. Its files are still stored.");
  const run = runs.find((one) => one.is_in_force);
  return [
    html("p", {}, "Model in force: ", html("strong", {}, nameOf(model))),
    run && button(`Go back to ${nameOf(run.compared_with)}`, () => session.change(remove, "model")),
  ];
}

function runCard(run) {
  const order = (verb) => () => session.change(postJson, `runs/${run.id}/${verb}`, {});
  const use = () => session.change(putJson, "model", { run: run.id });
  const discard = () =>
    confirm("Delete this fine-tune for good?") && session.change(remove, `runs/${run.id}`);
  const isHalted = ["stopped", "failed"].includes(run.status);
  const canUse = run.result?.is_improved && !run.is_in_force && session.state.is_watched;
  const badge = run.is_in_force && html("span", { class: "badge checked" }, "in force");
  return html(
    "article",
    {},
    html("h3", {}, `Fine-tune of ${when(run.utc)} `, badge),
    run.status === "running" && [bar, stage],
    run.status === "stopped" && html("p", {}, "Stopped before it finished."),
    run.status === "failed" && html("p", { class: "error" }, `It failed: ${run.error}`),
    run.result && outcome(run),
    html(
      "div",
      { class: "buttons" },
      run.status === "running" && button("Stop", order("stop")),
      isHalted && button("Go on", order("resume")),
      canUse && button("Put in force", use, "primary"),
      run.status !== "running" && !run.is_in_force && button("Delete fine-tune", discard),
    ),
  );
}

function outcome(run) {
  const { before, after, most_people: most, is_improved: isImproved } = run.result;
  const row = (name, ...cells) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      cells.map((one) => html("td", {}, one)),
    );
  const errors = (name, old, now) => row(name, decimals(old.mae), decimals(now.mae));
  const heads = ["Mean error, in people", "Before", "After"];
  const verdict = !isImproved
    ? "The error did not fall, so it cannot be put in force. Try more frames, or more steps."
    : after.verdict === "better"
      ? "The error fell by more than chance."
      : "The error fell, but that may be chance. More checked frames would tell.";
  return [
    html(
      "table",
      {},
      html(
        "tr",
        { class: "muted" },
        heads.map((text) => html("th", { scope: "col" }, text)),
      ),
      errors("Whole picture", before, after),
      (after.zones ?? []).map((zone, index) => errors(zone.name, before.zones[index], zone)),
    ),
    html("p", {}, html("strong", {}, verdict)),
    html(
      "p",
      { class: "muted" },
      `It learnt ${plural(run.frames_learnt, "frame")} and was tested on ${run.frames_held_out} ` +
        `others, against ${nameOf(run.compared_with)}. The fullest frame had ` +
        `${plural(most, "person", "people")}: much larger crowds may be counted too low.`,
    ),
  ];
}

form.onsubmit = action(async () => {
  await sendUnsent();
  await session.change(postJson, "runs", { steps: form.elements.steps.valueAsNumber });
  byId("adapt-tune").querySelector("h2").focus();
});
session.addEventListener("change", draw);
