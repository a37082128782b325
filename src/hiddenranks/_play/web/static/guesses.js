// Marking an enemy piece with a guess, and asking what the fights prove about it.
import * as api from "./api.js";
import { button, buttons, h, put } from "./dom.js";
import { isRightButton } from "./gestures.js";
import { closeDialog, dialogBeside, report } from "./notices.js";
import { armMark, armName, kindName, postName, RANKS, shortName } from "./pieces.js";
import { listed, t } from "./words.js";

// The key for each mark, in the palette's order.
const ARM_KEYS = { rock: "r", scissors: "s", paper: "p" };
const RANK_KEYS = Object.fromEntries(
  RANKS.map((rank, index) => [rank, String(index + 1)]).reverse(),
);
const KIND_KEYS = {
  ...RANK_KEYS,
  engineer: "e",
  bomb: "b",
  mine: "x",
  flag: "f",
  mobile_flag: "m",
};
const CLEARING_KEYS = ["0", "backspace", "delete"];
const NO_GUESS = { arm: null, kind: null };

export function isMarkKey(event) {
  const keys = [...Object.values(ARM_KEYS), ...Object.values(KIND_KEYS), ...CLEARING_KEYS];
  return keys.includes(event.key.toLowerCase());
}

// The marks that make sense for this piece under these rules.
function marksFor(piece, facts) {
  const arms = facts.board.has_arms && !piece.arm ? Object.keys(ARM_KEYS) : [];
  const canExist = (kind) => kind !== "mobile_flag" || facts.rules.conversion;
  const kinds = piece.kind ? [] : Object.keys(KIND_KEYS).filter(canExist);
  return [
    ...arms.map((name) => ({ part: "arm", name, key: ARM_KEYS[name] })),
    ...kinds.map((name) => ({ part: "kind", name, key: KIND_KEYS[name] })),
  ];
}

// The guess at one enemy piece.
export class Marker {
  constructor(piece, facts, session) {
    this.post = piece.post;
    this.session = session;
    this.marks = marksFor(piece, facts);
    this.guess = session.state.guesses[piece.post] ?? {};
  }

  // A part that the `change` leaves out stays as it is.
  #set(change) {
    closeDialog();
    this.session.request("guess", { post: this.post, ...change });
  }

  #has({ part, name }) {
    return this.guess[part] === name;
  }

  // A mark that the piece already has comes off.
  #toggle(mark) {
    this.#set({ [mark.part]: this.#has(mark) ? null : mark.name });
  }

  key(event) {
    const key = event.key.toLowerCase();
    const mark = this.marks.find((each) => each.key === key);
    if (event.ctrlKey || event.metaKey || event.repeat) return;
    if (mark) this.#toggle(mark);
    else if (CLEARING_KEYS.includes(key)) this.#set(NO_GUESS);
  }

  #markButton(mark) {
    const isArm = mark.part === "arm";
    const name = isArm ? armName(mark.name) : kindName(mark.name);
    const label = [
      isArm ? [armMark(mark.name), name] : shortName(mark.name),
      h("kbd", {}, mark.key),
    ];
    return button(`guess-${mark.name}`, label, () => this.#toggle(mark), {
      title: name,
      "aria-label": name,
      "aria-pressed": String(this.#has(mark)),
      // The right button opens the palette as it goes down, so one stroke can mark a piece.
      onpointerup: (event) => isRightButton(event) && this.#toggle(mark),
    });
  }

  async #prove(output) {
    const { kinds } = await api.get(`${this.session.path}/proof/${this.post}`);
    put(output, t("canBe", { kinds: listed(kinds.map(kindName)) }));
  }

  // `anchor` is the piece's post on a board of this `width`.
  openPalette(anchor, width) {
    const proof = h("p", { id: "proof", role: "status" });
    const group = (part) => {
      const marks = this.marks.filter((mark) => mark.part === part);
      if (!marks.length) return null;
      return h(
        "div",
        { class: ["marks", `${part}s`] },
        marks.map((mark) => this.#markButton(mark)),
      );
    };
    const palette = h(
      "div",
      { id: "palette", onkeydown: (event) => this.key(event) },
      h("h3", {}, t("guessAt", { post: postName(this.post, width) })),
      group("arm"),
      group("kind"),
      buttons(
        button("clear", t("clear"), () => this.#set(NO_GUESS), {
          disabled: !this.guess.arm && !this.guess.kind,
        }),
        button("prove", t("prove"), () => this.#prove(proof).catch(report)),
        button("close", t("close"), closeDialog, { autofocus: true }),
      ),
      proof,
    );
    dialogBeside(anchor, palette);
  }
}
