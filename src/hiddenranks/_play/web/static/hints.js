// What a network would play in the person's place.
import * as api from "./api.js";
import { button, byId, h } from "./dom.js";
import { released } from "./gestures.js";
import { confirmFirst, report } from "./notices.js";
import { signed, t } from "./words.js";

export class Hints {
  #session;
  #needsConsent;
  #redraw;
  #latest = null; // with the turn that it is for

  // A hint `spoils` the game where it would do what the rules leave to the player.
  constructor(session, spoils, redraw) {
    this.#session = session;
    this.#needsConsent = spoils;
    this.#redraw = redraw;
  }

  get current() {
    const { isAsked, state } = this.#session;
    return isAsked && this.#latest?.turn === state.turn ? this.#latest : null;
  }

  ask() {
    const { isAsked, state } = this.#session;
    if (!isAsked || state.arranging) return;
    if (this.#needsConsent) confirmFirst(t("hintSpoils"), t("hintAnyway"), () => this.#fetch());
    else this.#fetch();
  }

  async #fetch() {
    const { path, state } = this.#session;
    this.#needsConsent = false;
    try {
      const hint = await api.get(`${path}/hint?anyway=true`);
      await released();
      this.#latest = hint;
      if (hint.turn !== state.turn) this.#session.resume(); // Another tab has moved.
      this.#redraw();
      byId("hint")?.scrollIntoView({ block: "nearest" });
    } catch (error) {
      report(error);
    }
  }

  // `spell` names a move, and `act` plays it.
  panel(spell, act) {
    const { agent, choices, value } = this.current;
    function row({ actions, chance }, index) {
      const percent = chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`;
      const label = [h("span", {}, spell(actions)), h("b", {}, percent)];
      const style = { "--chance": `${100 * chance}%` };
      return button(`hint-${index}`, label, () => act(actions), { style });
    }
    return h(
      "div",
      { id: "hint", role: "status" },
      h("h3", {}, t("hintFrom", { agent })),
      choices.map(row),
      h("p", {}, t("value", { value: signed(value, 2) })),
    );
  }
}
