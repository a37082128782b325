// Choosing rules, seat and opponents.
import * as api from "./api.js";
import { byId, h, keepingFocus, put, range } from "./dom.js";
import { field, isTyped, select } from "./fields.js";
import { released } from "./gestures.js";
import { once } from "./notices.js";
import { rulebook } from "./rulebook.js";
import { GAMES, heading } from "./scene.js";
import { unfinishedList } from "./unfinished.js";
import { t } from "./words.js";

const UNFOLDED = ["num_players", "preset", "deployment"];
const LEVELS = [
  "random",
  "greedy",
  "heuristic",
  "pretrained",
  "expert",
  "master",
  "champion",
  "champion+search",
];

let chosen = null; // It outlasts a game, so that the next starts from the same choices.

export async function openLobby(lobby) {
  chosen ??= { rules: { ...lobby.rules }, seat: lobby.seat, agents: [], isUnfolded: false };
  const unfinished = await api.get("unfinished");
  return () => run(lobby, unfinished);
}

// From 1 for the shipped agents, and 0 for the person's own.
const levelOf = (agent) => LEVELS.indexOf(agent) + 1;

function run(lobby, unfinished) {
  const { rules } = chosen;
  const { seatName, emblem } = GAMES[lobby.game];
  // These outlast each redraw, so that they stay where the person has scrolled them.
  const welcome = h("section", { class: "welcome" });
  const form = h("form", { class: "panel", onsubmit });
  const rulesPanel = h("section", { class: "rules" });
  const problem = h("p", { id: "problem", class: "warning", role: "alert", hidden: true });
  let checks = 0;
  let closed = false;

  const seats = () => range(rules.num_players ?? 2);
  const otherSeats = () => seats().filter((seat) => seat !== chosen.seat);
  const agentIn = (seat) =>
    lobby.agents.find((name) => name === chosen.agents[seat]) ?? lobby.agents[0];

  function showProblem(message) {
    put(problem, message).hidden = !message;
  }

  // The server writes the rules for these options, or says what is wrong with them.
  async function checkRules() {
    const check = ++checks;
    const { text, error } = await api.post("rules", { rules }).then(
      (text) => ({ text }),
      (error) => ({ error }),
    );
    await released();
    if (check !== checks) return;
    showProblem(error?.message);
    if (text) put(rulesPanel, rulebook(text));
  }

  async function start() {
    const opponents = otherSeats().map(agentIn);
    try {
      const game = await api.postOnce("games", {
        rules,
        seat: chosen.seat,
        opponents,
        stepwise: true,
      });
      if (game) location.hash = `game/${game.id}`;
    } catch (error) {
      showProblem(error.message);
    }
  }

  function option(name) {
    const schema = lobby.options[name];
    function set(value) {
      Object.assign(rules, name === "preset" ? lobby.presets[value] : { [name]: value });
      // A field that is being typed in must stay as it is.
      if (isTyped(schema)) checkRules();
      else redraw();
    }
    return field(name, schema, rules[name], set);
  }

  function seatField() {
    function set(seat) {
      chosen.seat = seat;
      redraw();
    }
    const label = t("yourSeat");
    return select({
      key: "seat",
      label,
      choices: seats(),
      value: chosen.seat,
      name: seatName,
      set,
    });
  }

  function opponentField(seat) {
    function set(name) {
      chosen.agents[seat] = name;
      redraw();
    }
    const agent = agentIn(seat);
    const shipped = LEVELS.filter((name) => lobby.agents.includes(name));
    const own = lobby.agents.filter((name) => !levelOf(name));
    const menu = select({
      key: `opponent-${seat}`,
      label: seats().length > 2 ? seatName(seat) : t("opponent"),
      choices: [...shipped, ...own],
      value: agent,
      name: (each) => (levelOf(each) ? t("level", { n: levelOf(each), agent: each }) : each),
      set,
    });
    return [menu, levelOf(agent) > 0 && h("small", { class: "level" }, t(`agent=${agent}`))];
  }

  function foldedOptions() {
    const names = Object.keys(lobby.options).filter((name) => !UNFOLDED.includes(name));
    const ontoggle = (event) => (chosen.isUnfolded = event.target.open);
    const summary = h("summary", {}, t("moreRules"));
    const fold = h("details", { open: chosen.isUnfolded, ontoggle }, summary, names.map(option));
    // The browser points at a bad value only if that is in sight.
    function reveal(event) {
      fold.open = true;
      event.target.scrollIntoView({ block: "center" });
    }
    fold.addEventListener("invalid", reveal, { capture: true });
    return fold;
  }

  function onsubmit(event) {
    event.preventDefault();
    once(start)();
  }

  function drawForm() {
    const submit = h(
      "button",
      { class: "primary", "data-key": "start", "data-next": true },
      t("start"),
    );
    put(
      form,
      UNFOLDED.filter((name) => name in lobby.options).map(option),
      seatField(),
      otherSeats().map(opponentField),
      foldedOptions(),
      h("div", { class: "submit" }, problem, submit),
    );
  }

  function drawWelcome() {
    function setUnfinished(games) {
      unfinished = games;
      redraw();
    }
    put(
      welcome,
      emblem(rules),
      h("h2", {}, t(lobby.game)),
      h("p", { class: "pitch" }, t(`${lobby.game}Pitch`)),
      unfinishedList(unfinished, lobby, setUnfinished),
    );
  }

  function redraw() {
    if (closed) return;
    chosen.seat = Math.min(chosen.seat, seats().length - 1);
    keepingFocus(() => {
      heading(lobby.game, "", []);
      drawWelcome();
      drawForm();
    });
    checkRules();
  }

  byId("main").className = `lobby ${lobby.game}`;
  put(byId("main"), welcome, form, rulesPanel);
  return { redraw, close: () => (closed = true) };
}
