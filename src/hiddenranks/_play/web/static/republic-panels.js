// What Republic shows round the court: the players, the possible Kings and the final standings.
import { cardName, face, fan, suitClass, SUITS, valueName, VALUES } from "./cards.js";
import { h, range } from "./dom.js";
import { playerName, t } from "./words.js";

export const seatName = (seat) => t("player", { n: seat });

const who = (view, seat) => (seat === view.seat ? t("you") : seatName(seat));

// `agents` has the name of each seat's player.
export function players(view, agents) {
  function player(agent, seat) {
    const ballot = view.phase === "vote" && view.ballots[seat];
    const standing = [
      view.asked === seat && "asked",
      view.out[seat] && "out",
      view.winners.includes(seat) && "winner",
    ];
    const chips = h("span", { class: "chips" }, view.out[seat] ? t("out") : view.chips[seat]);
    return h(
      "div",
      { class: ["player", ...standing] },
      h(
        "div",
        { class: "name" },
        h("b", {}, who(view, seat)),
        ballot && h("span", { class: ["ballot", ballot] }, t(ballot)),
      ),
      h("div", { class: "purse" }, chips, agent !== "human" && h("small", { title: agent }, agent)),
      view.seat === null &&
        fan(
          view.hands[seat].map((card) => face(card)),
          "small",
        ),
    );
  }
  return h("div", { class: "players" }, agents.map(player));
}

export function possibleKings({ kings }) {
  if (!kings) return h("p", { class: "faint" }, t("noReferee"));
  const cell = (card) =>
    h("span", { class: [suitClass(card), kings.includes(card) && "possible"] }, valueName(card));
  function row(sign, suit) {
    const cards = range(VALUES.length).map((value) => suit * VALUES.length + value);
    return [h("b", {}, sign), cards.map(cell)];
  }
  const title = kings.length ? t("kings", { n: kings.length }) : t("noKing");
  const label = kings.map(cardName).join(" ") || t("noKing");
  return h(
    "section",
    {},
    h("h3", { class: !kings.length && "alarm" }, title),
    h("div", { class: "kings", role: "img", "aria-label": label }, SUITS.map(row)),
  );
}

export function standings(view, agents) {
  const hasWon = (seat) => view.winners.includes(seat);
  const bestFirst = (a, b) =>
    hasWon(b) - hasWon(a) || view.out[a] - view.out[b] || view.chips[b] - view.chips[a];
  function line(seat) {
    const agent = seat !== view.seat && h("small", {}, playerName(agents[seat]));
    const chips = view.out[seat] ? t("out") : t("chipCount", { n: view.chips[seat] });
    return h(
      "li",
      { class: hasWon(seat) && "winner" },
      h("span", {}, who(view, seat), agent),
      h("b", {}, chips),
    );
  }
  return h("ol", { class: "standings" }, range(agents.length).sort(bestFirst).map(line));
}
