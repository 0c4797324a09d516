// A document and a label, as they are shown everywhere.

import { inWords } from "../answers.js";
import { h } from "../dom.js";

const SPACED = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}]"; // in such scripts, only whole words are marked

/** @param {string} text @param {string[]} words @returns {Child} */
export function marked(text, words, areWhole = true) {
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  if (!escaped.length) return text;
  const any = `(${escaped.sort((a, b) => b.length - a.length).join("|")})`;
  const pieces = text.split(new RegExp(areWhole ? `(?<!${SPACED})${any}(?!${SPACED})` : any, "iu"));
  return pieces.map((piece, place) => (place % 2 ? h("mark", {}, piece) : piece));
}

/** Its other columns, and what is known of it already. @param {Card} card */
export function facts(card) {
  const known = inWords(card.known);
  const features = Object.entries(card.features).map(([name, value]) =>
    h("span", { class: "chip" }, `${name}: ${value}`),
  );
  const all = [known && h("span", { class: "chip known" }, `Known: ${known}`), ...features].filter(Boolean);
  return all.length > 0 && h("span", { class: "facts" }, all);
}

/** @param {Card} card */
export const textOf = (card) => card.text + (card.is_cut ? " […]" : "");

/** @param {Card} card */
export const excerpt = (card) => h("p", { class: "excerpt", dir: "auto" }, card.text.slice(0, 1000) || card.id);

/** Its name, after the branches that it lies in. @param {Choice} choice */
export const labelName = ({ path }) =>
  h(
    "span",
    { class: "name" },
    path.slice(0, -1).map((step) => [h("bdi", { class: "soft" }, step), h("span", { class: "soft" }, " › ")]),
    h("bdi", {}, path.at(-1)),
  );
