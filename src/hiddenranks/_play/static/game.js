// A game in progress. The server holds all of it, so a reload only asks again.
import * as api from "./api.js";
import { button, byId, calm, closeDialog, dialog, h, keepingFocus, put, remembered, toast } from "./dom.js";
import { heading, makeScene } from "./scene.js";
import { say, t } from "./words.js";

export async function openGame(id) {
  const path = `games/${id}`;
  const facts = await api.get(path);
  remembered.set("game", id);
  return () => run(id, path, facts);
}

function run(id, path, facts) {
  const scene = makeScene(facts), main = byId("main");
  let state = facts, { view, log } = facts;
  let busy = false, hint = null, closed = false, skipping = false, wake = () => {};

  const controls = {
    act: (actions) => send("actions", { actions }),
    send,
    download: (what) => api.download(`${path}/${what}`).then(() => true, (error) => toast(error.message)),
    redraw,
  };

  async function send(what, body = {}) {
    if (busy) return;
    [busy, hint, skipping] = [true, null, false];
    main.ariaBusy = "true";
    try {
      const reply = await api.post(`${path}/${what}`, { turn: state.turn, ...body });
      await playBack(reply.frames);
      state = reply;
    } catch (error) {
      toast(error.message);
      if (error.status === 409) ({ log } = state = await api.get(path).catch(() => ({ ...state, log })));
    }
    [busy, view] = [false, state.view];
    redraw();
    if (state.end && !closed) showEnd();
  }

  async function playBack(frames) {
    for (const [index, frame] of frames.entries()) {
      view = frame.view;
      log.push(...frame.lines);
      const last = index === frames.length - 1;
      if (skipping || calm() || closed || (last && !view.ending) || !frame.lines.length) continue;
      redraw();
      await new Promise((done) => setTimeout((wake = done), scene.table.pace));
    }
  }

  function skip() {
    skipping = busy;
    wake();
  }

  async function askHint() {
    if (busy || state.end || state.arranging) return;
    const turn = state.turn;
    const found = await api.get(`${path}/hint`).catch((error) => toast(error.message));
    if (found && !busy && turn === state.turn) hint = found;
    redraw();
  }

  function hintPanel() {
    const row = ({ actions, chance }, index) =>
      button(`hint-${index}`, [
        h("span", {}, scene.table.spell(view, actions)),
        h("b", {}, chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`),
      ], () => controls.act(actions), { style: { "--chance": `${100 * chance}%` } });
    const value = `${hint.value > 0 ? "+" : ""}${hint.value.toFixed(2)}`;
    return h("div", { id: "hint", role: "status" },
      h("h3", {}, t("hintFrom", hint)), hint.choices.map(row), h("p", {}, t("value", { value })));
  }

  const lookBack = () => button("review", t("review"), () => (location.hash = `review/${id}/referee`));
  const newGame = (more) => button("new", t("newGame"), () => (location.hash = ""), more);

  function showEnd() {
    dialog(
      h("h2", { id: "result", class: view.winners.includes(view.seat) && "won" }, say(state.end[0])),
      h("p", { id: "reason" }, say(state.end[1])),
      scene.table.standings(view),
      h("div", { class: "buttons" },
        newGame({ class: "primary" }),
        lookBack(),
        button("record", t("saveRecord"), () => api.download(`records/${id}`).catch((e) => toast(e.message))),
        button("close", t("close"), closeDialog)),
    );
  }

  function confirmResign() {
    const giveUp = async () => {
      closeDialog();
      if (state.arranging) await send("begin");
      send("resign");
    };
    dialog(h("h2", {}, t("sure")), h("div", { class: "buttons" },
      button("cancel", t("cancel"), closeDialog, { class: "primary" }),
      button("confirm", t("resign"), giveUp)));
  }

  function redraw() {
    if (closed) return;
    keepingFocus(() => {
      const acting = !busy && !state.end;
      main.ariaBusy = String(busy);
      main.dataset.turn = state.turn;
      heading(facts.game, scene.table.subtitle(view), [
        button("hint", t("hint"), askHint, { disabled: !acting || state.arranging, "aria-keyshortcuts": "h" }),
        button("resign", t("resign"), confirmResign, { disabled: !acting }),
        newGame(),
      ]);
      const asked = scene.table.show(view, acting ? { ...state, ...controls, hint } : null);
      const ended = [h("p", {}, t("over")), h("div", { class: "buttons" }, button("result", t("seeResult"), showEnd), lookBack())];
      put(scene.prompt, busy ? h("p", { class: "faint" }, t("waiting")) : state.end ? ended : asked);
      put(scene.info, scene.table.info(view));
      if (hint) scene.wide ? scene.prompt.append(hintPanel()) : scene.info.prepend(hintPanel());
      scene.showLog(log);
    });
  }

  // What skips the animation must not also press whatever the next turn puts in its place.
  let spent = false;
  const listening = new AbortController(), early = { capture: true, signal: listening.signal };
  main.addEventListener("pointerdown", () => (spent = busy) && skip(), early);
  main.addEventListener("click", (event) => {
    if (spent && event.detail) event.stopPropagation();
  }, early);
  addEventListener("keydown", (event) => {
    if ((busy || event.repeat) && ["Enter", " "].includes(event.key)) event.preventDefault();
  }, early);
  if (state.end) setTimeout(showEnd);
  return {
    redraw,
    key(event) {
      if (busy) skip();
      else if (event.key.toLowerCase() === "h") askHint();
      else scene.table.key(event);
    },
    close() {
      closed = true;
      main.ariaBusy = "false";
      listening.abort();
    },
  };
}
