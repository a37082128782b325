// Choosing rules, seat and opponents.
import * as api from "./api.js";
import { button, byId, h, keepingFocus, put, range, remembered, toast } from "./dom.js";
import { rulesText } from "./rules.js";
import { GAMES, heading } from "./scene.js";
import { choiceName, t } from "./words.js";

const FIRST = ["num_players", "preset", "deployment"];
let chosen; // It outlasts a game, so that the next starts from the same choices.

export async function openLobby(lobby) {
  const last = remembered.get("game");
  const before = last && (await api.get(`games/${last}`).catch(() => null));
  const unfinished = before && !before.end ? last : null;
  chosen ??= { rules: { ...lobby.rules }, seat: lobby.seat, agents: [], more: false };
  return () => ({ redraw: () => keepingFocus(() => draw(lobby, unfinished)) });
}

function draw(lobby, unfinished) {
  const { game, agents, options, presets } = lobby, { rules } = chosen, { seatName } = GAMES[game];
  const seats = range(rules.num_players ?? 2);
  chosen.seat = Math.min(chosen.seat, seats.length - 1);
  const others = seats.filter((seat) => seat !== chosen.seat);
  const changing = (change) => (value) => {
    change(value);
    keepingFocus(() => draw(lobby, unfinished));
  };
  const option = (name) => {
    const set = (value) => Object.assign(rules, name === "preset" ? presets[value] : { [name]: value });
    return field(name, options[name], rules[name], options[name].maximum - options[name].minimum >= 10 ? set : changing(set));
  };

  async function start(event) {
    event.preventDefault();
    const opponents = others.map((seat) => chosen.agents[seat] ?? agents[0]);
    try {
      const { id } = await api.post("games", { rules, seat: chosen.seat, opponents });
      remembered.set("game", id);
      location.hash = `game/${id}`;
    } catch (error) {
      toast(error.message);
    }
  }

  heading(game, "", []);
  byId("main").className = `lobby ${game}`;
  put(
    byId("main"),
    h("section", { class: "welcome" },
      GAMES[game].emblem(),
      h("h2", {}, t(game)),
      h("p", { class: "pitch" }, t(`${game}Pitch`)),
      h("div", { class: "rules" }, rulesText(game, rules))),
    h("form", { class: "panel", onsubmit: start },
      FIRST.filter((name) => name in options).map(option),
      select("seat", t("yourSeat"), seats, chosen.seat, seatName,
        changing((seat) => (chosen.seat = seat))),
      others.map((seat) =>
        select(`opponent-${seat}`, seats.length > 2 ? seatName(seat) : t("opponent"), agents,
          chosen.agents[seat] ?? agents[0], String, (name) => (chosen.agents[seat] = name))),
      h("details", { open: chosen.more, ontoggle: (event) => (chosen.more = event.target.open) },
        h("summary", {}, t("moreRules")),
        Object.keys(options).filter((name) => !FIRST.includes(name)).map(option)),
      h("div", { class: "buttons" },
        h("button", { class: "primary", "data-key": "start", "data-next": true }, t("start")),
        unfinished && button("carry-on", t("carryOn"), () => (location.hash = `game/${unfinished}`)))),
  );
}

function field(name, schema, value, set) {
  if (schema.type === "boolean") {
    const onchange = (event) => set(event.target.checked);
    return h("label", {}, t(name), h("input", { type: "checkbox", "data-key": name, checked: value, onchange }));
  }
  const { minimum: min, maximum: max } = schema;
  const choices = schema.enum ?? (max - min < 10 && range(max - min + 1).map((each) => min + each));
  if (choices) return select(name, t(name), choices, value, (each) => choiceName(name, each), set);
  const oninput = (event) => set(Number(event.target.value));
  return h("label", {}, t(name), h("input", { type: "number", "data-key": name, required: true, min, max, value, oninput }));
}

function select(key, label, choices, value, name, set) {
  const onchange = (event) => set(choices[event.target.selectedIndex]);
  const items = choices.map((each) => h("option", { value: each, selected: each === value }, name(each)));
  return h("label", {}, label, h("select", { "data-key": key, onchange }, items));
}
