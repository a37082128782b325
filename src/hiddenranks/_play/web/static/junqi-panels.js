// What Junqi shows beside the board: the idle clocks, the person's losses and the final standings.
import { h, range } from "./dom.js";
import { armMark, armName, pieceName, SIDES, tile } from "./pieces.js";
import { playerName, t } from "./words.js";

const LOW_MOVES = 3; // left on a clock, at which it turns red
const CYCLE = ["rock", "scissors", "paper", "rock"]; // Each beats the next.

function side(view, seat, agents) {
  const name = agents[seat] === "human" && seat === view.seat ? t("you") : playerName(agents[seat]);
  const colour = h("b", { class: ["side", SIDES[seat]] }, t(SIDES[seat]));
  return h("span", { class: "who" }, colour, h("small", { title: name }, name));
}

function strength(view, seat) {
  const pieces = view.pieces.filter((piece) => piece.side === SIDES[seat]);
  return t("piecesLeft", { n: pieces.length });
}

function clock(view, seat, agents) {
  const idle = view.idle[seat];
  const limit = view.idle_limit;
  const gauge = h("span", {
    class: ["gauge", limit - idle <= LOW_MOVES && "low"],
    style: { "--full": `${(100 * idle) / limit}%` },
    role: "meter",
    "aria-label": t("idleClocks"),
    "aria-valuenow": idle,
    "aria-valuemax": limit,
  });
  const count = h("small", {}, !view.deploying && strength(view, seat));
  return h(
    "div",
    { class: "clock" },
    side(view, seat, agents),
    count,
    gauge,
    h("b", {}, `${idle}/${limit}`),
  );
}

function cycle() {
  const link = (arm, index) => [
    index > 0 && h("span", { "aria-label": t("beats") }, "›"),
    h("span", {}, armMark(arm), armName(arm)),
  ];
  return h("p", { class: "cycle" }, CYCLE.map(link));
}

function tray(losses) {
  function heap(loss) {
    const label = `${pieceName(loss)} × ${loss.count}`;
    return h(
      "span",
      { role: "img", "aria-label": label },
      tile(loss),
      loss.count > 1 && `×${loss.count}`,
    );
  }
  return h("section", {}, h("h3", {}, t("lost")), h("div", { id: "tray" }, losses.map(heap)));
}

export function info(view, facts) {
  const clocks = range(SIDES.length).map((seat) => clock(view, seat, facts.players));
  return [
    h("section", {}, h("h3", {}, t("idleClocks")), clocks, facts.board.has_arms && cycle()),
    view.losses.length > 0 && tray(view.losses),
  ];
}

export function standings(view, agents) {
  function line(seat) {
    const look = view.winners.includes(seat) && "winner";
    return h("li", { class: look }, side(view, seat, agents), h("b", {}, strength(view, seat)));
  }
  return h("ol", { class: "standings" }, range(SIDES.length).map(line));
}
