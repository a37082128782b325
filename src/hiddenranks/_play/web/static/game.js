// A game in progress. The server holds all of it, so a reload only asks again.
import * as api from "./api.js";
import { button, byId, calm, closeDialog, dialog, h, keepingFocus, put, toast } from "./dom.js";
import { spend, swallow } from "./gestures.js";
import { heading, makeScene } from "./scene.js";
import { say, t } from "./words.js";

export async function openGame(id) {
  const path = `games/${id}`;
  const facts = await api.get(path);
  return () => run(id, path, facts);
}

function run(id, path, facts) {
  const scene = makeScene(facts), main = byId("main");
  let state = facts, { view, log } = facts;
  let busy = false, hint = null, closed = false, skipping = false, spoiling = false, failed = false, wake = () => {};

  const controls = {
    act: (actions) => send("actions", { actions, stepwise: true }),
    async guess(guess) {
      const reply = await api.send(`${path}/guess`, guess).catch((error) => toast(error.message));
      state = { ...state, ...reply };
      redraw();
    },
    proof: (post) => api.get(`${path}/proof/${post}`).catch((error) => toast(error.message)),
    send,
    download: (what) => api.download(`${path}/${what}`).then(() => true, (error) => toast(error.message)),
    redraw,
  };

  async function send(what, body = {}) {
    if (busy) return;
    [busy, hint, skipping, failed] = [true, null, false, false];
    main.ariaBusy = "true";
    let stale = false;
    try {
      // The opponents' moves come one at a time, so each shows while the next is thought out.
      let { shown } = await advance(api.post(`${path}/${what}`, { turn: state.turn, ...body }));
      while (state.thinking && !closed) ({ shown } = await advance(api.send(`${path}/play-on`, { turn: state.turn }), shown));
    } catch (error) {
      toast(error.message);
      stale = error.status === 409;
      failed = !stale;
    }
    if (stale || log.length !== state.logged) ({ log } = state = await api.get(path).catch(() => ({ ...state, log })));
    if (state.thinking && !failed && !closed) setTimeout(send, 0, "play-on"); // Another tab may have left it so.
    [busy, view] = [false, state.view];
    redraw();
    if (state.end && !closed) showEnd();
  }

  // `shown` ends once the last frame has been on the screen for long enough.
  async function advance(coming, shown) {
    const [reply] = await Promise.all([coming, shown]);
    [state, log] = [reply, reply.log ?? log];
    for (const frame of reply.frames) {
      await shown;
      view = frame.view;
      log.push(...frame.lines);
      redraw();
      const brisk = skipping || calm() || closed || !frame.lines.length;
      shown = brisk ? null : new Promise((done) => setTimeout((wake = done), scene.table.pace));
    }
    if (state.end) await shown;
    return { shown };
  }

  function skip() {
    skipping = busy;
    wake();
  }

  async function askHint() {
    if (busy || state.end || state.arranging) return;
    if (facts.hint_spoils && !spoiling) return offerSpoiler();
    const turn = state.turn;
    const found = await api.get(`${path}/hint?anyway=${spoiling}`).catch((error) => toast(error.message));
    if (found && !busy && turn === state.turn) hint = found;
    redraw();
  }

  function offerSpoiler() {
    const accept = () => {
      closeDialog();
      spoiling = true;
      askHint();
    };
    dialog(h("p", {}, t("hintSpoils")), h("div", { class: "buttons" },
      button("cancel", t("cancel"), closeDialog, { class: "primary" }),
      button("confirm", t("hintAnyway"), accept)));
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
  function stepBack() {
    location.hash = `review/${id}/${view.seat}/last`;
    history.replaceState("from the game", ""); // So that returning to it is a step back too.
  }
  const newGame = (more) => button("new", t("newGame"), () => (location.hash = ""), more);
  const rematch = () => api.post(`${path}/rematch`).then((next) => (location.hash = `game/${next.id}`), (error) => toast(error.message));

  function showEnd() {
    dialog(
      h("h2", { id: "result", class: view.winners.includes(view.seat) && "won" }, say(state.end[0])),
      h("p", { id: "reason" }, say(state.end[1])),
      scene.table.standings(view),
      h("small", { id: "seed" }, t("seed"), h("code", {}, `--seed ${state.seed}`)),
      h("div", { class: "buttons" },
        button("rematch", t("rematch"), rematch, { class: "primary" }),
        newGame(),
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
      const acting = !busy && !state.end && !state.thinking;
      main.ariaBusy = String(busy || state.thinking);
      main.dataset.turn = state.turn;
      heading(facts.game, scene.table.subtitle(view), [
        button("hint", t("hint"), askHint, { disabled: !acting || state.arranging, "aria-keyshortcuts": "h" }),
        !state.end && button("history", t("soFar"), stepBack, { disabled: !acting || state.arranging }),
        button("resign", t("resign"), confirmResign, { disabled: !acting }),
        newGame(),
      ]);
      const asked = scene.table.show(view, acting ? { ...state, ...controls, hint } : null, state.guesses);
      const ended = [h("p", {}, t("over")), h("div", { class: "buttons" }, button("result", t("seeResult"), showEnd), lookBack())];
      const waiting = failed ? button("retry", t("retry"), () => send("play-on")) : h("p", { class: "faint thinking" }, t("waiting"));
      put(scene.prompt, busy || state.thinking ? waiting : state.end ? ended : asked);
      put(scene.info, scene.table.info(view));
      if (hint) scene.wide ? scene.prompt.append(hintPanel()) : scene.info.prepend(hintPanel());
      scene.showLog(log);
    });
  }

  // What skips the animation must not also press whatever the next turn puts in its place.
  const listening = new AbortController(), early = { capture: true, signal: listening.signal };
  main.addEventListener("pointerdown", (event) => {
    if (!busy || event.target.closest(".zoom, #notes")) return;
    swallow();
    skip();
  }, early);
  addEventListener("keydown", (event) => {
    if (busy && ["Enter", " "].includes(event.key)) event.preventDefault();
  }, early);
  if (state.end) setTimeout(showEnd);
  if (state.thinking) setTimeout(send, 0, "play-on");
  if (facts.setup_dropped) toast(t("setupDropped"));
  return {
    redraw,
    key(event) {
      if (busy) {
        spend();
        skip();
      } else if (event.key.toLowerCase() === "h") askHint();
      else scene.table.key(event);
    },
    close() {
      closed = true;
      main.ariaBusy = "false";
      listening.abort();
    },
  };
}
