// Scrubbing through a game: a finished one from any view, and one in progress from the person's own.
import { advicePanel } from "./advice.js";
import * as api from "./api.js";
import { button, byId, h, keepingFocus, put, range, toast } from "./dom.js";
import { GAMES, heading, makeScene } from "./scene.js";
import { isChinese, t } from "./words.js";

// `moment` is on the game's own clock, so that it means the same to every viewer.
export async function openReview(key, viewer, moment, lobby) {
  const path = `reviews/${key}/${viewer}`;
  const facts = await api.get(`${path}?lines=false`);
  const index = Math.max(facts.clock.findLastIndex((at) => moment === "last" || at <= Number(moment)), 0);
  const [view, log] = await fetchMoment(path, index);
  return () => run({ key, viewer, path, lobby }, facts, index, view, log);
}

const fetchMoment = (path, index) => Promise.all([api.get(`${path}/${index}`), api.get(`${path}/${index}/log`)]);

function run({ key, viewer, path, lobby }, facts, index, view, log) {
  const scene = makeScene(facts), last = facts.clock.length - 1;
  const slider = h("input", { type: "range", "data-key": "moment", max: last, value: index, oninput: () => go(Number(slider.value)) });
  const [steps, counter] = [h("div", { class: "buttons" }), h("span", { id: "counter" })];
  put(scene.prompt, h("div", { class: "scrub" }, slider, counter), steps);
  let wanted = index, loading = false, timer = null, closed = false, advice = null;
  const judged = view.seat ?? Math.max(facts.players.indexOf("human"), 0);
  if (!facts.live) api.get(`advice/${key}/${judged}`).then((found) => ((advice = found), redraw()), () => {});
  const spell = (actions) => scene.table.spell({ seat: judged, width: view.width }, actions);
  const goToClock = (clock) => go(facts.clock.findIndex((at) => at >= clock));
  const address = (game, who, at = facts.clock[index]) => `#review/${game}/${who}/${at}`;

  async function go(to) {
    slider.value = wanted = Math.min(Math.max(to, 0), last);
    if (loading) return;
    loading = true;
    try {
      while (index !== wanted && !closed) {
        const next = wanted;
        [[view, log], index] = [await fetchMoment(path, next), next];
        redraw();
      }
      if (!closed) history.replaceState(history.state, "", address(key, viewer));
    } catch (error) {
      toast(error.message);
    }
    loading = false;
  }

  function autoplay() {
    clearInterval(timer);
    timer = timer ? null : setInterval(() => (wanted < last ? go(wanted + 1) : autoplay()), scene.table.pace);
    redraw();
  }

  function tools() {
    const leave = button("new", t(lobby.game ? "newGame" : "allGames"), () => (location.hash = ""));
    const carryOn = () => (history.state ? history.back() : location.replace(`#game/${key}`));
    if (facts.live) return [button("carry-on", t("carryOn"), carryOn, { class: "primary" }), leave];
    const viewers = [["referee", t("referee")], ...range(facts.players.length).map((seat) => [String(seat), GAMES[facts.game].seatName(seat)])];
    const number = { type: "number", "data-key": "game", min: 1, max: lobby.records, value: key };
    return [
      lobby.records > 1 && h("label", {}, t("gameNumber", { n: lobby.records }),
        h("input", { ...number, onchange: (event) => (location.hash = address(event.target.value, "referee", 0)) })),
      h("label", {}, t("viewer"),
        h("select", { "data-key": "viewer", onchange: (event) => location.replace(address(key, event.target.value)) },
          viewers.map(([value, name]) => h("option", { value, selected: value === viewer }, name)))),
      leave,
    ];
  }

  // Not for every frame: a control that is replaced under the pointer loses the click.
  let language;
  const toggle = button("autoplay", t("autoplay"), autoplay, { class: "primary", "data-next": true });
  function drawControls() {
    const step = (name, sign, to) => button(name, sign, () => go(to()), { "aria-label": t(name), title: t(name) });
    language = isChinese();
    heading(facts.game, "", tools());
    slider.ariaLabel = t("moment");
    put(steps, step("first", "|◀", () => 0), step("previous", "◀", () => wanted - 1), toggle,
      step("next", "▶", () => wanted + 1), step("last", "▶|", () => last));
  }

  function redraw() {
    if (closed) return;
    keepingFocus(() => {
      if (language !== isChinese()) drawControls();
      put(byId("subtitle"), scene.table.subtitle(view));
      put(counter, `${index} / ${last}`);
      toggle.firstChild.data = t(timer ? "pause" : "autoplay");
      const loss = advice?.losses.find(({ clock }) => clock === facts.clock[index]);
      scene.table.show(view, null, {}, loss && { seat: judged, actions: loss.preferred });
      put(scene.info, advice && advicePanel(advice, GAMES[facts.game].seatName(judged), spell, goToClock, facts.clock[index]), scene.table.info(view));
      scene.showLog(log);
    });
  }

  return {
    redraw,
    key(event) {
      const to = { ArrowLeft: wanted - 1, ArrowRight: wanted + 1, Home: 0, End: last }[event.key];
      if (to === undefined || event.target.matches("input, select")) return;
      event.preventDefault();
      go(to);
    },
    close() {
      closed = true;
      clearInterval(timer);
    },
  };
}
