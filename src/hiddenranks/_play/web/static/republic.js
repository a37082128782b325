// Republic's table: the players, the pyramid and the hand.
import { button, h, put, range } from "./dom.js";
import { names, playerName, say, t } from "./words.js";

export const seatName = (seat) => t("player", { n: seat });

const VALUES = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♠", "♥", "♦", "♣"].map((suit) => `${suit}\ufe0e`); // As letters, not emoji.
const DISMISS = 324, SETTLE = 378;
const ANSWERS = ["settle", "impeach", "support", "oppose", "challenge", "pass"];

const suitOf = (card) => Math.floor(card / 13);
const cardName = (card) => (card >= 52 ? t("joker") : VALUES[card % 13] + SUITS[suitOf(card)]);
const office = (row) => say(Object.values(names.offices)[row]);
const signed = (number) => (number < 0 ? `−${-number}` : `+${number}`);

function face(card, { class: classes = [], ...more } = {}) {
  const [value, suit] = card >= 52 ? ["J", "★"] : [VALUES[card % 13], SUITS[suitOf(card)]];
  const kind = more.onclick ? { type: "button" } : { role: "img" };
  return h(more.onclick ? "button" : "span",
    { class: ["card", `suit-${suitOf(card)}`, ...classes], "data-card": card, "aria-label": cardName(card), ...kind, ...more },
    h("b", {}, card >= 52 ? "★" : value), h("i", {}, card >= 52 ? "" : suit), h("u", {}, suit));
}

const fan = (cards, classes = []) => h("div", { class: ["fan", ...classes] }, cards.map((card) => h("span", {}, card)));

export const emblem = () => h("div", { class: "emblem", "aria-hidden": "true" }, [12, 24, 36, 52].map((card) => face(card)));

export function mount(stage, facts) {
  let picked = null, now = null;
  const who = (view, seat) => (seat === view.seat ? t("you") : seatName(seat));

  function pick(card) {
    picked = card;
    now.redraw();
    stage.querySelector(".offer")?.focus();
  }

  function player(view, seat) {
    const hand = view.hands[seat], ballot = view.phase === "vote" && view.ballots[seat];
    const state = [view.asked === seat && "asked", view.out[seat] && "out", view.winners.includes(seat) && "winner"];
    return h("div", { class: ["player", ...state] },
      h("div", { class: "name" }, h("b", {}, who(view, seat)),
        ballot ? h("span", { class: `ballot ${ballot}` }, t(ballot)) : null),
      h("div", { class: "purse" }, h("span", { class: "chips" }, view.out[seat] ? t("out") : view.chips[seat]),
        facts.players[seat] !== "human" && h("small", { title: facts.players[seat] }, facts.players[seat])),
      view.seat === null && fan(hand.map((card) => face(card)), ["small"]));
  }

  function row(view, index) {
    const seated = (card) => {
      const may = now?.legal.includes(DISMISS + card), cheapest = now?.aids.repair?.includes(card);
      const classes = [card === view.new_card && "new", cheapest && "cheapest"];
      if (!may) return face(card, { class: classes });
      const label = `${t("dismiss", { card: cardName(card) })}, ${t("leastFine", { n: view.pay[index] })}`;
      return face(card, { class: classes, "data-key": `dismiss-${card}`, "data-next": cheapest, title: label, "aria-label": label, onclick: () => now.act([DISMISS + card]) });
    };
    const action = 6 * picked + index, fine = now?.aids.fines?.[action];
    const offer = picked !== null && now.legal.includes(action) &&
      button(`office-${index}`, [
        h("b", {}, signed(view.pay[index] - (fine ?? 0))),
        fine !== undefined && h("small", {}, now.aids.fitting.includes(action) ? t("fits") : t("leastFine", { n: fine })),
      ], (event) => (event.stopPropagation(), now.act([action])), { class: ["offer", fine && "costly"], "aria-description": office(index) });
    return h("div", { class: ["office", offer && "open"], style: { "--row": index }, onclick: offer && (() => offer.click()) },
      h("div", { class: "title" }, h("b", {}, office(index)), h("small", {}, t("pays", { n: view.pay[index] }))),
      fan(view.board[index].map(seated)),
      h("div", { class: "slot" }, offer));
  }

  function hand(view) {
    const held = (card) =>
      now && view.phase === "appoint"
        ? face(card, { "data-key": `card-${card}`, "data-next": true, "aria-pressed": String(card === picked), onclick: () => pick(card) })
        : face(card);
    return h("div", { class: "bottom" },
      h("div", { class: "deck" }, h("span", { class: "card back" }, view.cards_left)),
      view.seat === null ? h("div") : h("div", { class: "hand", role: "group", "aria-label": t("yourHand") }, view.hands[view.seat].map(held)),
      h("div", { class: "gone" }, view.dismissed.length > 0 && h("small", {}, t("dismissed")),
        h("div", {}, view.dismissed.map((card) =>
          h("span", { class: [`suit-${suitOf(card)}`, view.just_dismissed.includes(card) && "new"] }, card >= 52 ? "★" : cardName(card))))));
  }

  function question(view) {
    if (view.phase === "appoint") return h("p", {}, picked === null ? t("pickCard") : t("pickOffice", { card: cardName(picked) }));
    const answer = (name, more = {}, label = t(name)) => {
      const action = SETTLE + ANSWERS.indexOf(name);
      return button(name, label, () => now.act([action]), { disabled: !now.legal.includes(action), "data-next": true, ...more });
    };
    const buttons = (...each) => h("div", { class: "buttons" }, each), primary = { class: "primary" };
    const terms = { who: who(view, view.mover), n: view.supporters_needed, bonus: view.pay[view.new_row], cost: 2 * view.fine };
    if (view.phase === "vote") return [h("p", {}, t("motion", terms)), buttons(answer("support", primary), answer("oppose"))];
    if (view.phase === "challenge") return [h("p", {}, t("mayChallenge")), buttons(answer("challenge", primary), answer("pass"))];
    const repair = view.phase === "repair", may = now.legal.includes(SETTLE);
    const [bonus, fine] = repair ? [0, 2 * view.fine] : [terms.bonus, view.fine];
    const sum = (name, amount) => h("span", { id: name }, h("small", {}, t(name)), h("b", {}, amount));
    const ruin = view.chips[view.seat] + bonus < fine;
    return [
      h("p", {}, t(may ? "mayDismiss" : repair ? "mustRepair" : "mustDismiss"),
        now.legal.includes(SETTLE + 1) && h("small", {}, t("impeachTerms", terms))),
      h("div", { class: "sums", role: "status" }, sum("bonus", bonus), sum("fine", fine), sum("net", signed(bonus - fine))),
      buttons(answer("settle", { class: ruin ? "danger" : "primary" }, t(ruin ? "ruin" : "settle")), !repair && answer("impeach"),
        now.may_take_back && button("take-back", t("takeBack"), () => now.send("take-back"))),
    ];
  }

  return {
    pace: 700,
    subtitle: (view) => t("cardsLeft", { n: view.cards_left }),

    show(view, turn) {
      if (turn?.turn !== now?.turn) picked = null;
      now = turn;
      stage.classList.toggle("referee", view.seat === null);
      put(stage,
        h("div", { class: "players" }, range(view.chips.length).map((seat) => player(view, seat))),
        h("div", { class: "court" }, range(6).map((index) => row(view, index))),
        hand(view));
      return now && question(view);
    },

    info({ kings }) {
      if (!kings) return h("p", { class: "faint" }, t("noReferee"));
      const cell = (card) => h("span", { class: [`suit-${suitOf(card)}`, kings.includes(card) && "possible"] }, VALUES[card % 13]);
      return [
        h("h3", { class: !kings.length && "alarm" }, kings.length ? t("kings", { n: kings.length }) : t("noKing")),
        h("div", { class: "kings", role: "img", "aria-label": kings.map(cardName).join(" ") || t("noKing") },
          SUITS.map((suit, at) => [h("b", {}, suit), range(13).map((value) => cell(13 * at + value))])),
      ];
    },

    standings: (view) =>
      h("ol", { class: "standings" }, range(view.chips.length)
        .sort((a, b) => view.winners.includes(b) - view.winners.includes(a) || view.out[a] - view.out[b] || view.chips[b] - view.chips[a])
        .map((seat) => h("li", { class: view.winners.includes(seat) && "winner" },
          h("span", {}, who(view, seat), seat !== view.seat && h("small", {}, playerName(facts.players[seat]))),
          h("b", {}, view.out[seat] ? t("out") : t("chipCount", { n: view.chips[seat] }))))),

    spell(view, [action]) {
      if (action >= SETTLE) return t(ANSWERS[action - SETTLE]);
      if (action >= DISMISS) return t("dismiss", { card: cardName(action - DISMISS) });
      return `${cardName(Math.floor(action / 6))} → ${office(action % 6)}`;
    },

    key(event) {
      if (event.key === "Escape" && picked !== null) {
        const card = picked;
        pick(null);
        stage.querySelector(`[data-key="card-${card}"]`).focus();
      }
      const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
      const group = event.target.closest?.(".hand, .court, #prompt");
      if (!step || !group || !now) return;
      const choices = [...group.querySelectorAll("button:enabled")];
      choices.at((choices.indexOf(event.target) + step) % choices.length)?.focus();
      event.preventDefault();
    },
  };
}
