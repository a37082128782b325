// The lobby's list of games in progress.
import * as api from "./api.js";
import { button, buttons, h } from "./dom.js";
import { confirmFirst, report } from "./notices.js";
import { GAMES } from "./scene.js";
import { choiceName, t } from "./words.js";

// `onChange` is given the games that are left after one is deleted.
export function unfinishedList(games, lobby, onChange) {
  async function discard(game) {
    await api.post(`games/${game.id}/discard`).catch(report);
    onChange(await api.get("unfinished"));
  }

  function entry(game) {
    const missing = game.opponents.find((name) => !lobby.agents.includes(name));
    const summary = t("savedGame", {
      preset: choiceName("preset", game.preset),
      seat: GAMES[lobby.game].seatName(game.seat),
      opponents: [...new Set(game.opponents)].join(", "),
      n: game.turn,
    });
    const notes = [
      game.played && dateOf(game.played),
      missing && t("needsAgent", { agent: missing }),
      game.elsewhere && t("openElsewhere"),
    ];
    const resume = () => (location.hash = `game/${game.id}`);
    const askToDiscard = () => confirmFirst(t("sureDiscard"), t("discard"), () => discard(game));
    return h(
      "li",
      {},
      h(
        "span",
        {},
        summary,
        notes.map((note) => note && h("small", {}, note)),
      ),
      buttons(
        button("carry-on", t("resume"), resume, { disabled: Boolean(missing) }),
        button("discard", t("discard"), askToDiscard),
      ),
    );
  }

  if (!games.length) return null;
  const title = h("h3", {}, t("unfinished"));
  return h("section", { id: "unfinished" }, title, h("ul", {}, games.map(entry)));
}

function dateOf(seconds) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  return new Date(1000 * seconds).toLocaleString(document.documentElement.lang, style);
}
