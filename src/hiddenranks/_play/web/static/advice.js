// Looking back: a network's value of one seat's position over the game, and where that fell most.
import { button, h, svg } from "./dom.js";
import { t } from "./words.js";

const [WIDTH, HEIGHT] = [300, 64];

// `spell` names a move, `go` jumps to a time on the game's clock, and `now` is the one shown.
export function advicePanel({ agent, values, losses }, who, spell, go, now) {
  if (values.length < 2) return null;
  const end = Math.max(values.at(-1)[0], 1), reach = Math.ceil(4 * Math.max(0.25, ...values.map(([, value]) => Math.abs(value)))) / 4;
  const x = (clock) => (WIDTH * Math.min(clock, end)) / end, y = (value) => (HEIGHT / 2) * (1 - (0.9 * value) / reach);
  const jump = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    go(Math.round((end * (event.clientX - box.left)) / box.width));
  };
  const title = t("valueOver", { agent, who });
  return h("div", { id: "advice" }, h("h3", {}, title),
    h("div", { class: "graph" }, h("small", {}, [`+${reach}`, "0", `−${reach}`].map((tick) => h("span", {}, tick))), svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": title, onclick: jump },
      svg("path", { class: "axis", d: `M0,${y(0)}H${WIDTH}M${x(now)},0V${HEIGHT}` }),
      svg("polyline", { points: values.map(([clock, value]) => [x(clock), y(value)]).join(" ") }),
      losses.map(({ clock, value }) => svg("path", { class: "fall", d: `M${x(clock)},${y(value)}h0` })))),
    losses.map((loss, at) => {
      const [played, preferred] = [spell(loss.played), spell(loss.preferred)];
      const text = t(played === preferred ? "fellAnyway" : "fell", { n: (-loss.change).toFixed(2), played, preferred });
      return button(`loss-${at}`, text, () => go(loss.clock), { "aria-pressed": String(loss.clock === now) });
    }));
}
