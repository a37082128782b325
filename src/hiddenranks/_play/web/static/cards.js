// Republic's cards and offices, and how they look.
import { h } from "./dom.js";
import { names, say, t } from "./words.js";

export const VALUES = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
export const SUITS = ["♠", "♥", "♦", "♣"].map((suit) => `${suit}\ufe0e`); // As letters, not emoji.
export const OFFICES = 6;

const JOKER_SIGN = "★";

const suitOf = (card) => Math.floor(card / VALUES.length);
const isJoker = (card) => suitOf(card) >= SUITS.length;

export const valueName = (card) => VALUES[card % VALUES.length];
export const suitClass = (card) => `suit-${suitOf(card)}`;
export const cardSign = (card) =>
  isJoker(card) ? JOKER_SIGN : valueName(card) + SUITS[suitOf(card)];
export const cardName = (card) => (isJoker(card) ? t("joker") : cardSign(card));
export const officeName = (row) => say(Object.values(names.offices)[row]);

// With `onclick` it is a button.
export function face(card, { class: classes = [], ...more } = {}) {
  const suit = SUITS[suitOf(card)];
  return h(
    more.onclick ? "button" : "span",
    {
      class: ["card", suitClass(card), ...classes],
      "data-card": card,
      "aria-label": cardName(card),
      ...(more.onclick ? { type: "button" } : { role: "img" }),
      ...more,
    },
    h("b", {}, isJoker(card) ? JOKER_SIGN : valueName(card)),
    h("i", {}, suit),
    h("u", {}, suit ?? JOKER_SIGN),
  );
}

export function fan(faces, size) {
  const places = faces.map((each) => h("span", {}, each));
  return h("div", { class: ["fan", size] }, places);
}
