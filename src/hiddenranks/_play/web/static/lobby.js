// Choosing rules, seat and opponents.
import * as api from "./api.js";
import { button, byId, closeDialog, dialog, h, keepingFocus, put, range, toast } from "./dom.js";
import { rulesText } from "./rules.js";
import { GAMES, heading } from "./scene.js";
import { choiceName, entryNames, t } from "./words.js";

const FIRST = ["num_players", "preset", "deployment"];
const LEVELS = ["random", "greedy", "heuristic", "pretrained", "expert", "master", "champion", "champion+search"];
let chosen; // It outlasts a game, so that the next starts from the same choices.

export async function openLobby(lobby) {
  const unfinished = await api.get("unfinished");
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
    const { minimum, maximum } = options[name].items ?? options[name];
    return field(name, options[name], rules[name], maximum - minimum >= 10 ? set : changing(set));
  };

  async function start(event) {
    event.preventDefault();
    const opponents = others.map((seat) => chosen.agents[seat] ?? agents[0]);
    try {
      const { id } = await api.post("games", { rules, seat: chosen.seat, opponents, stepwise: true });
      location.hash = `game/${id}`;
    } catch (error) {
      toast(error.message);
    }
  }

  function saved(each) {
    const missing = each.opponents.find((name) => !agents.includes(name));
    const discard = async () => {
      closeDialog();
      await api.post(`games/${each.id}/discard`).then(() => unfinished.splice(unfinished.indexOf(each), 1), (error) => toast(error.message));
      draw(lobby, unfinished);
    };
    const confirm = () => dialog(h("h2", {}, t("sureDiscard")), h("div", { class: "buttons" },
      button("cancel", t("cancel"), closeDialog, { class: "primary" }), button("confirm", t("discard"), discard)));
    const facts = { preset: choiceName("preset", each.preset), opponents: [...new Set(each.opponents)].join(", "), n: each.turn, seat: seatName(each.seat) };
    const when = each.played && new Date(1000 * each.played).toLocaleString(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
    return h("li", {}, h("span", {}, t("savedGame", facts), when && h("small", {}, when), missing && h("small", {}, t("needsAgent", { agent: missing }))),
      button("carry-on", t("resume"), () => (location.hash = `game/${each.id}`), { disabled: Boolean(missing) }),
      button("discard", t("discard"), confirm));
  }

  function opponent(seat) {
    const name = chosen.agents[seat] ?? agents[0], level = (each) => LEVELS.indexOf(each) + 1;
    const ordered = agents.toSorted((a, b) => (level(a) || Infinity) - (level(b) || Infinity) || 0);
    const label = (each) => (level(each) ? t("level", { n: level(each), agent: each }) : each);
    return [
      select(`opponent-${seat}`, seats.length > 2 ? seatName(seat) : t("opponent"), ordered, name, label, changing((each) => (chosen.agents[seat] = each))),
      level(name) > 0 && h("small", { class: "level" }, t(`agent=${name}`)),
    ];
  }

  heading(game, "", []);
  byId("main").className = `lobby ${game}`;
  put(
    byId("main"),
    h("section", { class: "welcome" },
      GAMES[game].emblem(),
      h("h2", {}, t(game)),
      h("p", { class: "pitch" }, t(`${game}Pitch`)),
      unfinished.length > 0 && h("section", { id: "unfinished" }, h("h3", {}, t("unfinished")), h("ul", {}, unfinished.map(saved))),
      h("div", { class: "rules" }, rulesText(game, rules))),
    h("form", { class: "panel", onsubmit: start },
      FIRST.filter((name) => name in options).map(option),
      select("seat", t("yourSeat"), seats, chosen.seat, seatName,
        changing((seat) => (chosen.seat = seat))),
      others.map(opponent),
      h("details", { open: chosen.more, ontoggle: (event) => (chosen.more = event.target.open) },
        h("summary", {}, t("moreRules")),
        Object.keys(options).filter((name) => !FIRST.includes(name)).map(option)),
      h("div", { class: "buttons" },
        h("button", { class: "primary", "data-key": "start", "data-next": true }, t("start")))),
  );
}

function field(name, schema, value, set) {
  if (schema.type === "boolean") {
    const onchange = (event) => set(event.target.checked);
    return h("label", {}, t(name), h("input", { type: "checkbox", "data-key": name, checked: value, onchange }));
  }
  if (schema.type === "array") return list(name, schema.items, value, set);
  const { minimum: min, maximum: max } = schema;
  const choices = schema.enum ?? (max - min < 10 && range(max - min + 1).map((each) => min + each));
  if (choices) return select(name, t(name), choices, value, (each) => choiceName(name, each), set);
  return number(name, t(name), schema, value, set);
}

function list(name, schema, values, set) {
  const entry = (label, at) => number(`${name}-${at}`, label, schema, values[at], (value) => set((values = values.with(at, value))));
  return h("fieldset", {}, h("legend", {}, t(name)), entryNames(name).map(entry));
}

function number(key, label, { minimum: min, maximum: max }, value, set) {
  const oninput = (event) => set(Number(event.target.value));
  return h("label", {}, label, h("input", { type: "number", "data-key": key, required: true, min, max, value, oninput }));
}

function select(key, label, choices, value, name, set) {
  const onchange = (event) => set(choices[event.target.selectedIndex]);
  const items = choices.map((each) => h("option", { value: each, selected: each === value }, name(each)));
  return h("label", {}, label, h("select", { "data-key": key, onchange }, items));
}
