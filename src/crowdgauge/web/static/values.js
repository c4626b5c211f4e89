// Plain values, as the pages store and send them.

export const rounded = (point) => point.map((at) => Math.round(at * 10) / 10);

export const isSame = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);
