// The dialog at the end of a game.
import * as api from "./api.js";
import { button, buttons, h } from "./dom.js";
import { closeDialog, dialog, once, report } from "./notices.js";
import { newGameButton } from "./scene.js";
import { say, t } from "./words.js";

export const lookBackButton = (id) =>
  button("review", t("review"), () => (location.hash = `review/${id}/referee`));

export function showEnding(id, { view, end, seed }, standings) {
  const [result, reason] = end;
  async function rematch() {
    const next = await api.postOnce(`games/${id}/rematch`);
    if (next) location.hash = `game/${next.id}`;
  }
  const saveRecord = () => api.download(`records/${id}`).catch(report);
  dialog(
    h("h2", { id: "result", class: view.winners.includes(view.seat) && "won" }, say(result)),
    h("p", { id: "reason" }, say(reason)),
    standings,
    h("small", { id: "seed" }, t("seed"), h("code", {}, `--seed ${seed}`)),
    buttons(
      button(
        "rematch",
        t("rematch"),
        once(() => rematch().catch(report)),
        { class: "primary" },
      ),
      newGameButton(),
      lookBackButton(id),
      button("record", t("saveRecord"), saveRecord),
      button("close", t("close"), closeDialog),
    ),
  );
}
