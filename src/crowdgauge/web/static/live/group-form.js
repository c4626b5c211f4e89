// Adding, changing and removing a group, and resetting an occupancy.
import { getJson, postJson, putJson, remove } from "../api.js";
import { html } from "../dom.js";
import { field, newName, numberIn, numberInput, openForm, textInput } from "./dialog.js";
import { pathOf } from "./words.js";

const ON_COUNT = { warning_count: "Warning, people", limit_count: "Limit, people" };
const ON_DENSITY = { warning_per_m2: "Warning, people/m²", limit_per_m2: "Limit, people/m²" };

export async function editGroup(present = null) {
  const setup = await getJson("v1/setup");
  const occupancy = present?.occupancy;
  const labels = Object.entries({ ...ON_COUNT, ...(!occupancy && ON_DENSITY) });
  const controls = {
    name: textInput("", { maxlength: 100 }),
    ...Object.fromEntries(labels.map(([key]) => [key, numberInput(present?.[key])])),
  };
  const members = occupancy ? [] : membersToChoose(setup, present?.zones ?? []);

  async function save() {
    const name = present?.name ?? newName(controls.name, setup);
    const zones = members.filter(({ box }) => box.checked).map(({ member }) => member);
    if (!occupancy && !zones.length) throw new Error("Tick the zones to add up.");
    const thresholds = Object.fromEntries(labels.map(([key]) => [key, numberIn(controls[key])]));
    await putJson(pathOf("groups", name), { zones, occupancy, ...thresholds });
  }

  async function removeGroup() {
    const question = `Remove “${present.name}”? Its alerts are withdrawn. Its history is kept.`;
    return confirm(question) && remove(pathOf("groups", present.name));
  }

  // An occupancy lasts for as long as some line adds to it.
  const canBeRemoved = present && !setup.occupancies.includes(occupancy);
  openForm({
    key: `group ${present?.name}`,
    title: present ? `Settings of ${present.name}` : "Add a group",
    controls,
    content: [
      !present && field("Name", controls.name, "Such as a stand, or the whole site."),
      !occupancy && memberList(members),
      html(
        "div",
        { class: "pair" },
        labels.map(([key, label]) => field(label, controls[key])),
      ),
    ],
    actions: [["Save", save], ...(canBeRemoved ? [["Remove", removeGroup]] : [])],
  });
}

function membersToChoose(setup, chosen) {
  const isSame = (a, b) => a.camera === b.camera && a.zone === b.zone;
  const offered = Object.entries(setup.zones).flatMap(([camera, zones]) =>
    [...zones, null].map((zone) => ({ camera, zone })),
  );
  const gone = chosen.filter((member) => !offered.some((one) => isSame(one, member)));
  return [...offered, ...gone].map((member) => {
    const checked = chosen.some((one) => isSame(one, member)) && "";
    const remark = gone.includes(member) ? " (no longer there)" : "";
    const text = `${member.camera}: ${member.zone ?? "the whole view"}${remark}`;
    return { member, text, box: html("input", { type: "checkbox", checked }) };
  });
}

const memberList = (members) =>
  html(
    "fieldset",
    {},
    html("legend", {}, "Add up"),
    members.map(({ box, text }) => html("label", {}, box, text)),
    html("small", {}, "Choose zones that do not overlap, or some people are counted twice."),
  );

export function resetOccupancy(name) {
  const people = numberInput(0);
  const hint = "Counts in and out drift. Set this whenever you know the true number.";
  const reset = () => postJson(pathOf("groups", name, "reset"), { people: numberIn(people) });
  openForm({
    key: `reset ${name}`,
    title: `Reset ${name}`,
    controls: { people },
    content: field("People inside now", people, hint),
    actions: [["Reset", reset]],
  });
}
