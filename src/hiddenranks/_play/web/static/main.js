// The address says what is shown: nothing for the lobby, #game/ID, or #review/ID/VIEWER/MOMENT.
import * as api from "./api.js";
import { byId, closeDialog, put, toast } from "./dom.js";
import { openGame } from "./game.js";
import { openLobby } from "./lobby.js";
import { openReview } from "./review.js";
import { openShelf } from "./shelf.js";
import { isChinese, names, switchLanguage, t } from "./words.js";

let lobby, screen, visit = 0;

async function route() {
  const mine = ++visit;
  const [kind, key, viewer, moment] = location.hash.slice(1).split("/");
  screen?.close?.();
  screen = null;
  closeDialog();
  try {
    lobby ??= await api.get("lobby");
    Object.assign(names, lobby.names);
    let build;
    if (kind === "game" && lobby.game) build = await openGame(key);
    else if (kind === "review") build = await openReview(key ?? "1", viewer ?? "referee", moment, lobby);
    else build = lobby.game ? await openLobby(lobby) : openShelf(lobby);
    if (mine !== visit) return;
    screen = build();
    redraw();
  } catch (error) {
    if (mine !== visit) return;
    toast(error.message);
    if (!location.hash || !error.status) return;
    location.replace("#");
  }
}

function redraw() {
  document.documentElement.lang = isChinese() ? "zh-Hans" : "en";
  put(byId("language"), t("otherLanguage"));
  screen?.redraw();
}

byId("language").addEventListener("click", () => {
  switchLanguage();
  redraw();
});
addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey && !event.altKey && !byId("dialog").open) screen?.key?.(event);
});
addEventListener("hashchange", route);
redraw();
route();
