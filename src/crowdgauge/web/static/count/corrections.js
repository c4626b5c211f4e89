// A user's changes to the model's dots: { added, removed }, each a list of [x, y].

const NO_CORRECTIONS = { added: [], removed: [] };

function without(points, others) {
  const unwanted = new Set(others.map(String));
  return points.filter((point) => !unwanted.has(String(point)));
}

// Taking back an earlier change leaves no trace of either.
export function withEdit(before = NO_CORRECTIONS, { added, removed }) {
  return {
    added: [...without(before.added, removed), ...without(added, before.removed)],
    removed: [...without(before.removed, added), ...without(removed, before.added)],
  };
}

// The server's dots, with the changes that it has not answered yet.
export function dotsNow({ points, corrections: then = NO_CORRECTIONS }, now = NO_CORRECTIONS) {
  const gone = [...without(then.added, now.added), ...without(now.removed, then.removed)];
  const come = [...without(now.added, then.added), ...without(then.removed, now.removed)];
  return gone.length || come.length ? [...without(points, gone), ...come] : points;
}
