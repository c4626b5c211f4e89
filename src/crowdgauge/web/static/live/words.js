// What the wall calls things.
export const FAULTS = {
  no_signal: ["No signal", "The crowd here is unknown."],
  no_picture: ["No picture", "The picture cannot be read. The crowd here is unknown."],
  frozen: ["Frozen", "The camera repeats one picture. The crowd here is unknown."],
  view_moved: ["View moved", "The zones no longer lie where they were drawn."],
  no_server: ["No data", "The server cannot be reached. The crowd here is unknown."],
};

export function clock(moment) {
  const date = new Date(moment);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString() : date.toLocaleString();
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const pathOf = (kind, name, ending = "") =>
  `v1/${kind}/${encodeURIComponent(name)}${ending && "/"}${ending}`;
