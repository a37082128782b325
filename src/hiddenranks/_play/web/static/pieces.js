// Junqi's pieces and posts: their names, and how a piece looks.
import { h } from "./dom.js";
import { isChinese, names, say, t } from "./words.js";

export const ROWS = 12;
export const SIDES = ["red", "blue"];
export const RANKS = [
  "lieutenant",
  "captain",
  "major",
  "colonel",
  "brigadier",
  "major_general",
  "general",
  "marshal",
];

const SHORT_NAMES = {
  engineer: "Eng",
  lieutenant: "Lt",
  captain: "Cpt",
  major: "Maj",
  colonel: "Col",
  brigadier: "Brig",
  major_general: "MGen",
  general: "Gen",
  marshal: "Mar",
  bomb: "Bomb",
  mine: "Mine",
  flag: "Flag",
  mobile_flag: "MFlag",
};
const LETTERS = "abcdefghijklmnopqrstuvwxyz";

export const seatName = (seat) => t(SIDES[seat]);
export const armName = (arm) => say(names.arms[arm]);
export const kindName = (kind) => say(names.kinds[kind]);
export const armMark = (arm) => h("i", { class: ["arm", arm] });

export function columnName(column) {
  const prefix = column < LETTERS.length ? "" : "a";
  return prefix + LETTERS[column % LETTERS.length];
}

export const postName = (post, width) =>
  columnName(post % width) + (ROWS - Math.floor(post / width));

export function pieceName({ arm, kind }) {
  const name = kind ? kindName(kind) : t("unknown");
  return arm ? t("armAndKind", { arm: armName(arm), kind: name }) : name;
}

export function shortName(kind) {
  if (!isChinese()) return SHORT_NAMES[kind];
  return kind === "mobile_flag" ? "动旗" : kindName(kind);
}

// With one arm there is nothing to say of arms, though a view calls every piece rock.
export function withoutArms(view) {
  const plain = (piece) => piece && { ...piece, arm: null, revealed: false };
  return {
    ...view,
    pieces: view.pieces.map(plain),
    losses: view.losses.map(plain),
    choice: plain(view.choice),
  };
}

// A `guess` stands in for what is not known of the piece.
export function tile(piece, guess) {
  const arm = piece.arm ?? guess?.arm;
  const kind = piece.kind ?? guess?.kind;
  const rank = RANKS.indexOf(kind) + 1;
  const look = [
    kind ? `kind-${kind}` : "unknown",
    piece.kind && piece.revealed && "revealed",
    guess && "guessed",
  ];
  return h(
    "span",
    { class: ["piece", piece.side, ...look] },
    h("span", {}, arm && armMark(arm), rank > 0 && h("b", {}, rank)),
    kind && h("span", { class: "label" }, shortName(kind)),
    piece.camp_turns > 0 && h("em", {}, piece.camp_turns),
  );
}
