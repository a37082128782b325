// Scrubbing through a game: a finished one from any view, and one in progress from the person's own.
import { advicePanel, followAdvice } from "./advice.js";
import * as api from "./api.js";
import { button, buttons, byId, clamp, h, keepingFocus, put, range } from "./dom.js";
import { select } from "./fields.js";
import { released } from "./gestures.js";
import { report } from "./notices.js";
import { GAMES, heading, makeScene } from "./scene.js";
import { gameNumberField } from "./shelf.js";
import { isChinese, t } from "./words.js";

// `moment` is on the game's own clock, so that it means the same to every viewer.
export async function openReview(key, viewer, moment, lobby) {
  const path = `reviews/${key}/${viewer}`;
  const facts = await api.get(`${path}?lines=false`);
  const first = await fetchMoment(
    path,
    indexAt(facts, moment === "last" ? Infinity : Number(moment)),
  );
  return () => run({ key, viewer, path, lobby }, facts, first);
}

function indexAt(facts, clock) {
  const index = facts.clock.findLastIndex((time) => time <= clock);
  return Math.max(index, 0);
}

async function fetchMoment(path, index) {
  const [view, log] = await Promise.all([
    api.get(`${path}/${index}`),
    api.get(`${path}/${index}/log`),
  ]);
  return { index, view, log };
}

function run({ key, viewer, path, lobby }, facts, first) {
  const scene = makeScene(facts);
  const { table } = scene;
  const { seatName } = GAMES[facts.game];
  const last = facts.clock.length - 1;
  const judgedSeat = first.view.seat ?? Math.max(facts.players.indexOf("human"), 0);
  let shown = first;
  let wanted = first.index;
  let isLoading = false;
  let autoplayTimer = null;
  let advice = null;
  let wasChinese = null;
  let closed = false;

  const now = () => facts.clock[shown.index];
  const addressFor = (who) => `#review/${key}/${who}/${now()}`;

  const oninput = () => go(Number(slider.value));
  const slider = h("input", {
    type: "range",
    "data-key": "moment",
    max: last,
    value: wanted,
    oninput,
  });
  const counter = h("span", { id: "counter" });
  const steps = buttons();
  const playButton = button("autoplay", t("autoplay"), toggleAutoplay, {
    class: "primary",
    "data-next": true,
  });
  put(scene.prompt, h("div", { class: "scrub" }, slider, counter), steps);

  async function go(index) {
    wanted = clamp(index, 0, last);
    slider.value = wanted;
    if (isLoading) return;
    isLoading = true;
    try {
      while (shown.index !== wanted && !closed) {
        const moment = await fetchMoment(path, wanted);
        if (!slider.matches(":active")) await released();
        shown = moment;
        redraw();
      }
      if (!closed) history.replaceState(history.state, "", addressFor(viewer));
    } catch (error) {
      report(error);
    }
    isLoading = false;
  }

  function toggleAutoplay() {
    const step = () => (wanted < last ? go(wanted + 1) : toggleAutoplay());
    clearInterval(autoplayTimer);
    autoplayTimer = autoplayTimer ? null : setInterval(step, table.pace);
    redraw();
  }

  function viewerField() {
    return select({
      key: "viewer",
      label: t("viewer"),
      choices: ["referee", ...range(facts.players.length).map(String)],
      value: viewer,
      name: (who) => (who === "referee" ? t(who) : seatName(Number(who))),
      set: (who) => location.replace(addressFor(who)),
    });
  }

  function tools() {
    const leave = button("new", t(lobby.game ? "newGame" : "allGames"), () => (location.hash = ""));
    if (!facts.live)
      return [lobby.records > 1 && gameNumberField(lobby.records, key), viewerField(), leave];
    const carryOn = () => (history.state ? history.back() : location.replace(`#game/${key}`));
    return [button("carry-on", t("carryOn"), carryOn, { class: "primary" }), leave];
  }

  // Not for every moment: an open menu would close.
  function drawControls() {
    function step(name, sign, target) {
      return button(name, sign, () => go(target()), { "aria-label": t(name), title: t(name) });
    }
    wasChinese = isChinese();
    heading(facts.game, "", tools());
    slider.ariaLabel = t("moment");
    put(
      steps,
      step("first", "|◀", () => 0),
      step("previous", "◀", () => wanted - 1),
      playButton,
      step("next", "▶", () => wanted + 1),
      step("last", "▶|", () => last),
    );
  }

  function drawAdvice() {
    return advicePanel(advice, seatName(judgedSeat), {
      spell: (actions) => table.spell({ seat: judgedSeat, width: shown.view.width }, actions),
      goTo(clock) {
        byId("stage").scrollIntoView({ block: "nearest" });
        go(indexAt(facts, clock));
      },
      now: now(),
      end: facts.clock[last],
    });
  }

  function draw() {
    const { index, view, log } = shown;
    if (wasChinese !== isChinese()) drawControls();
    put(byId("subtitle"), table.subtitle(view));
    put(counter, `${index} / ${last}`);
    playButton.firstChild.data = t(autoplayTimer ? "pause" : "autoplay");
    const mistake = advice?.mistakes.find(({ clock }) => clock === now());
    table.show(view, { advised: mistake && { seat: judgedSeat, actions: mistake.best } });
    put(scene.info, advice && drawAdvice(), table.info(view));
    scene.showLog(log);
  }

  function redraw() {
    if (!closed) keepingFocus(draw);
  }

  function onAdvice(found) {
    advice = found;
    redraw();
    return !closed;
  }
  // The judge may not know these rules, and the review stands without it.
  if (!facts.live) followAdvice(key, judgedSeat, onAdvice).catch(() => {});

  return {
    redraw,
    key(event) {
      const target = { ArrowLeft: wanted - 1, ArrowRight: wanted + 1, Home: 0, End: last }[
        event.key
      ];
      if (event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
      if (target === undefined) return table.key(event);
      event.preventDefault();
      go(target);
    },
    close() {
      closed = true;
      clearInterval(autoplayTimer);
    },
  };
}
