// The address says what is shown: nothing for the lobby, #game/ID, or #review/ID/VIEWER/MOMENT.
import * as api from "./api.js";
import { byId, put } from "./dom.js";
import { openGame } from "./game.js";
import { openLobby } from "./lobby.js";
import { closeDialog, report } from "./notices.js";
import { openReview } from "./review.js";
import { openShelf } from "./shelf.js";
import { isChinese, names, switchLanguage, t } from "./words.js";

let lobby = null;
let screen = null;
let visits = 0;

// It fetches what the screen needs, and gives the function that builds it.
async function open(address) {
  const [kind, key, viewer, moment] = address.split("/");
  // A restarted server may offer other opponents.
  if (!lobby || !kind) lobby = await api.get("lobby");
  Object.assign(names, lobby.names);
  if (kind === "game" && lobby.game) return openGame(key);
  if (kind === "review") return openReview(key ?? "1", viewer ?? "referee", moment, lobby);
  return lobby.game ? openLobby(lobby) : openShelf(lobby);
}

async function route() {
  const visit = ++visits;
  screen?.close?.();
  screen = null;
  closeDialog();
  try {
    const build = await open(location.hash.slice(1));
    if (visit !== visits) return;
    screen = build();
    scrollTo(0, 0);
    redraw();
  } catch (error) {
    if (visit !== visits) return;
    report(error);
    if (location.hash && error.status) location.replace("#");
  }
}

function redraw() {
  document.documentElement.lang = isChinese() ? "zh-Hans" : "en";
  put(byId("language"), t("otherLanguage"));
  api.showConnection();
  screen?.redraw();
}

byId("language").addEventListener("click", () => {
  switchLanguage();
  redraw();
});
addEventListener("keydown", (event) => {
  if (!event.altKey && !byId("dialog").open) screen?.key?.(event);
});
addEventListener("hashchange", route);
redraw();
route();
