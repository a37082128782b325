// Looking back: a network's value of one seat's position, that seat's mistakes, and its luck.
import * as api from "./api.js";
import { button, h, svg } from "./dom.js";
import { released } from "./gestures.js";
import { signed, t } from "./words.js";

const WIDTH = 300;
const HEIGHT = 64;

// The server judges a little more with each request. It stops when `onAdvice` returns false.
export async function followAdvice(key, seat, onAdvice) {
  for (;;) {
    const advice = await api.get(`advice/${key}/${seat}`);
    await released();
    if (!onAdvice(advice) || advice.progress === 1) return;
  }
}

// In `review`, `spell` names a move, `goTo` jumps to a time on the game's clock, `now` is the time
// shown and `end` the last.
export function advicePanel(advice, who, review) {
  const title = t("valueOver", { agent: advice.agent, who });
  const findings = advice.progress === 1 ? lists(advice, review) : progressBar(advice.progress);
  return h(
    "div",
    { id: "advice" },
    h("div", {}, h("h3", {}, title), graph(advice, title, review)),
    findings,
  );
}

function progressBar(value) {
  return h("label", {}, h("small", {}, t("judging")), h("progress", { value }));
}

function lists({ mistakes, luck }, { spell, goTo, now }) {
  function entry(key, { clock }, text) {
    return button(key, text, () => goTo(clock), { "aria-pressed": String(clock === now) });
  }
  function mistake(point, index) {
    const moves = { played: spell(point.played), best: spell(point.best) };
    return entry(
      `mistake-${index}`,
      point,
      t("mistake", { ...moves, cost: point.cost.toFixed(2) }),
    );
  }
  function stroke(point, index) {
    const parts = { played: spell(point.played), luck: signed(point.luck, 2) };
    return entry(`luck-${index}`, point, t("stroke", parts));
  }
  const blame = mistakes.length ? mistakes.map(mistake) : h("small", {}, t("noMistake"));
  return [
    h("div", { id: "mistakes" }, h("h3", {}, t("mistakes")), blame),
    luck.length > 0 && h("div", { id: "luck" }, h("h3", {}, t("luck")), luck.map(stroke)),
  ];
}

function graph({ values, mistakes }, title, { goTo, now, end }) {
  const largest = Math.max(0.25, ...values.map(([, value]) => Math.abs(value)));
  const reach = Math.ceil(4 * largest) / 4;
  const x = (clock) => (WIDTH * clock) / Math.max(end, 1);
  const y = (value) => (HEIGHT / 2) * (1 - (0.9 * value) / reach);
  function onclick(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    goTo(Math.round((end * (event.clientX - left)) / width));
  }
  const points = values.map(([clock, value]) => [x(clock), y(value)]).join(" ");
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" };
  const plot = svg(
    "svg",
    { ...frame, role: "img", "aria-label": title, onclick },
    svg("path", { class: "axis", d: `M0,${y(0)}H${WIDTH}M${x(now)},0V${HEIGHT}` }),
    svg("polyline", { points }),
    mistakes.map(({ clock, value }) =>
      svg("path", { class: "mistake", d: `M${x(clock)},${y(value)}h0` }),
    ),
  );
  const ticks = [`+${reach}`, "0", `−${reach}`].map((tick) => h("span", {}, tick));
  return h("div", { class: "graph" }, h("small", {}, ticks), plot);
}
