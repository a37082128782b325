// The screen of a game in progress.
import * as api from "./api.js";
import { button, buttons, byId, h, keepingFocus, put } from "./dom.js";
import { lookBackButton, showEnding } from "./ending.js";
import { isPressKey } from "./gestures.js";
import { Hints } from "./hints.js";
import { confirmFirst, once, toast } from "./notices.js";
import { heading, makeScene, newGameButton } from "./scene.js";
import { Session } from "./session.js";
import { sayAll, t } from "./words.js";

export async function openGame(id) {
  const facts = await api.get(`games/${id}`);
  if (facts.arranging) Object.assign(facts, await api.get(`games/${id}/named`));
  return () => run(id, facts);
}

function run(id, facts) {
  const main = byId("main");
  const scene = makeScene(facts);
  const { table } = scene;
  const session = new Session(id, facts, { pace: table.pace, redraw, setBusy, showEnd });
  const act = once((actions) => session.act(actions));
  const hints = new Hints(session, facts.hint_spoils, redraw);

  function showEnd() {
    showEnding(id, session.state, table.standings(session.state.view));
  }

  function setBusy() {
    main.ariaBusy = String(session.busy);
  }

  function showMovesSoFar() {
    location.hash = `review/${id}/${session.state.view.seat}/last`;
    history.replaceState("from the game", ""); // So that returning to it is a step back too.
  }

  function resign() {
    if (session.state.arranging) session.request("begin"); // The opponent moves at once.
    session.request("resign");
  }

  function tools() {
    const { arranging, end } = session.state;
    const notInBattle = { disabled: !session.isAsked || arranging };
    const askToResign = () => confirmFirst(t("sure"), t("resign"), resign);
    return [
      button("hint", t("hint"), () => hints.ask(), { ...notInBattle, "aria-keyshortcuts": "h" }),
      !end && button("history", t("soFar"), showMovesSoFar, notInBattle),
      button("resign", t("resign"), askToResign, { disabled: !session.isAsked }),
      newGameButton(),
    ];
  }

  // What the prompt shows when the person has nothing to decide.
  function status() {
    if (session.problem) {
      return [
        h("p", { id: "problem", class: "warning", role: "alert" }, session.problem),
        buttons(button("retry", t("retry"), () => session.resume(), { class: "primary" })),
      ];
    }
    if (!session.state.end) return h("p", { class: "faint thinking" }, t("waiting"));
    return [
      h("p", {}, t("over")),
      buttons(button("result", t("seeResult"), showEnd), lookBackButton(id)),
    ];
  }

  function draw() {
    const { state } = session;
    const hint = hints.current;
    setBusy();
    main.dataset.turn = state.turn;
    main.classList.toggle("arranging", state.arranging);
    heading(facts.game, table.subtitle(state.view), tools());

    const turn = session.isAsked ? { ...state, session, act, redraw } : null;
    const advised = hint && { seat: state.view.seat, actions: hint.choices[0].actions };
    table.show(state.view, { turn, guesses: state.guesses, advised, isWaiting: state.thinking });
    const answer = session.answer.length > 0 && h("p", { id: "answer" }, sayAll(session.answer));
    put(scene.prompt, answer, turn ? table.question() : status());
    const spell = (actions) => table.spell(state.view, actions);
    put(scene.info, hint && hints.panel(spell, act), table.info(state.view));
    scene.showLog(session.log);
  }

  function redraw() {
    if (!session.closed) keepingFocus(draw);
  }

  const listening = new AbortController();
  function onPress(event) {
    if (!session.busy || session.isAsked || event.target.closest(".board-tools, #notes")) return;
    const hasSkipped = session.skip();
    if (!hasSkipped && event.target.closest("button, .card")) toast(t("notYourTurn"));
  }
  main.addEventListener("pointerdown", onPress, { signal: listening.signal });

  function onKey(event) {
    const isWaiting = session.busy && !session.isAsked;
    if (isWaiting) session.skip();
    // A key that skips must not also press the button that the next question brings.
    if (isPressKey(event) && (isWaiting || session.hasJustAsked)) {
      event.preventDefault();
      if (!isWaiting) toast(t("tooEarly"));
    } else if (event.key.toLowerCase() === "h" && !event.ctrlKey && !event.metaKey) {
      hints.ask();
    } else {
      table.key(event);
    }
  }

  if (facts.end) setTimeout(showEnd);
  if (facts.thinking) session.resume();
  if (facts.setup_dropped) toast(t("setupDropped"));
  return {
    redraw,
    key: onKey,
    close() {
      session.closed = true;
      main.ariaBusy = "false";
      listening.abort();
    },
  };
}
