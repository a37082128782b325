// Arranging a Junqi army before the battle.
import { button, buttons, h } from "./dom.js";
import { NamedSetups } from "./named-setups.js";
import { once } from "./notices.js";
import { ROWS } from "./pieces.js";
import { fileButtons } from "./setup-files.js";
import { t } from "./words.js";

const FIRST_MINE_ROW = 4; // counted from the front

// J4, to light the posts that a swap may go to. The server has the last word.
export function brokenRule(kind, post, view, terrain) {
  const row = Math.floor(post / view.width);
  const depth = view.seat ? ROWS / 2 - 1 - row : row - ROWS / 2;
  if (kind === "flag" && terrain[post] !== "headquarters") return "flagRule";
  if (kind === "mine" && depth < FIRST_MINE_ROW) return "mineRule";
  if (kind === "bomb" && depth === 0) return "bombRule";
  return null;
}

// It gives the function that draws the panel for a turn.
export function setupPanel(facts) {
  const named = new NamedSetups(facts.named ?? []);
  const hasArms = facts.board.has_arms;
  return (turn) => {
    const { session } = turn;
    const begin = once(() => session.request("begin", { stepwise: true }));
    const suggest = (mixed) => session.request("suggest", { mixed });
    return [
      h("p", {}, t("arrange")),
      buttons(
        button("begin", t("begin"), begin, { class: "primary" }),
        button("undo", t("undo"), () => session.request("undo"), { disabled: !turn.may_undo }),
        button("redo", t("redo"), () => session.request("redo"), { disabled: !turn.may_redo }),
        button("mixed", t(hasArms ? "mixed" : "newSetup"), () => suggest(true)),
        hasArms && button("sectors", t("sectors"), () => suggest(false)),
        named.saveButton(turn),
        fileButtons(session, facts),
      ),
      named.offers(turn),
    ];
  };
}

// Ctrl+Z undoes, and Ctrl+Y or Ctrl+Shift+Z redoes.
export function setupKey(event, session) {
  const key = event.key.toLowerCase();
  if (key !== "z" && key !== "y") return;
  event.preventDefault();
  session.request(key === "z" && !event.shiftKey ? "undo" : "redo");
}
