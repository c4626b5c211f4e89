// The one rule for typed numbers. A comma and a point both mark decimals, and spaces group digits.

const PLAIN = /^[-+]?(\d+[.,]?\d*|[.,]\d+)$/;
const EITHER = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = /^[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?$/;

// Gives { value }, which is null for an empty field, or { problem } in words. Where the text can
// be read in two ways, as "1,200" can, `choices` has both.
export function readNumber(typed) {
  const text = String(typed ?? "")
    .replace("−", "-")
    .replace(/(?<=\d)[\s'’](?=\d{3}(?!\d))/g, "")
    .trim();
  const decimal = (digits) => Number(digits.replace(",", "."));
  if (text === "") return { value: null };
  if (EITHER.test(text)) {
    const choices = [Number(text.replace(/[.,]/, "")), decimal(text)];
    return { problem: `Is that ${choices.join(" or ")}?`, choices };
  }
  if (PLAIN.test(text)) return { value: decimal(text) };
  const grouping = GROUPED.exec(text)?.[1];
  if (grouping) return { value: decimal(text.replaceAll(grouping, "")) };
  return { problem: "Type a number only, such as 2.5." };
}
