// Playing Republic: the court, the hand and the questions. Every figure comes from the server.
import { cardName, cardSign, face, fan, officeName, OFFICES, suitClass } from "./cards.js";
import { button, buttons, h, put, range } from "./dom.js";
import { toast } from "./notices.js";
import { players, possibleKings, standings } from "./republic-panels.js";
import { sayAll, signed, t } from "./words.js";

export { seatName } from "./republic-panels.js";

const FIRST_DISMISSAL = 324;
const FIRST_ANSWER = 378;
const ANSWERS = ["settle", "impeach", "support", "oppose", "challenge", "pass"];
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

const actionOf = (answer) => FIRST_ANSWER + ANSWERS.indexOf(answer);
const isDismissing = (view) => view.phase === "dismiss" || view.phase === "repair";

export function emblem() {
  const cards = [12, 24, 36, 52].map((card) => face(card));
  return h("div", { class: "emblem", "aria-hidden": "true" }, cards);
}

function spell(view, [action]) {
  if (action >= FIRST_ANSWER) return t(ANSWERS[action - FIRST_ANSWER]);
  if (action >= FIRST_DISMISSAL) return t("dismiss", { card: cardName(action - FIRST_DISMISSAL) });
  return `${cardName(Math.floor(action / OFFICES))} → ${officeName(action % OFFICES)}`;
}

export function mount(stage, facts) {
  let view = null;
  let turn = null; // while the person is to decide
  let picked = null; // a card in the hand
  let places = []; // for each row, the cards that have a place in it

  const isLegal = (action) => Boolean(turn?.legal.includes(action));

  function pick(card) {
    picked = card;
    turn.redraw();
  }

  // A dismissed card leaves a gap, so that no other slides under the pointer.
  function placesFor(next) {
    if (!isDismissing(next) || next.turn !== view?.turn) return next.board;
    return next.board.map((cards, row) =>
      [...new Set([...places[row], ...cards])].sort((a, b) => a - b),
    );
  }

  function official(card, row) {
    if (!view.board[row].includes(card)) return h("span", { class: "card gap" });
    const isCheapest = turn?.aids.repair?.includes(card);
    const classes = [card === view.new_card && "new", isCheapest && "cheapest"];
    if (!isLegal(FIRST_DISMISSAL + card)) return face(card, { class: classes });
    const cost = turn.forecast.figures.costs[card];
    const label = `${t("dismiss", { card: cardName(card) })}, ${t("leastFine", { n: cost })}`;
    return face(card, {
      class: classes,
      "data-key": `dismiss-${card}`,
      "data-next": isCheapest,
      title: label,
      "aria-label": label,
      onclick: () => turn.act([FIRST_DISMISSAL + card]),
    });
  }

  // What the picked card would bring in this row. The click is its row's.
  function offer(row) {
    const action = OFFICES * picked + row;
    if (picked === null || !isLegal(action)) return null;
    const fine = turn.aids.fines?.[action]; // There is none without a referee (R12).
    const label = [h("b", {}, signed(view.pay[row] - (fine ?? 0)))];
    if (fine !== undefined) {
      const fits = turn.aids.fitting.includes(action);
      label.push(h("small", {}, fits ? t("fits") : t("leastFine", { n: fine })));
    }
    return button(`office-${row}`, label, null, {
      class: ["offer", fine && "costly"],
      "aria-description": officeName(row),
    });
  }

  function onOffice(row, event) {
    if (!turn) return;
    if (view.phase === "appoint") appoint(row);
    else if (isDismissing(view) && event.target.closest("span.card.new")) toast(t("newCardStays"));
  }

  function appoint(row) {
    const action = OFFICES * picked + row;
    if (picked === null) toast(t("pickCard"));
    else if (isLegal(action)) turn.act([action]);
    else toast(t("officeFull"));
  }

  function office(row) {
    const offered = offer(row);
    const pay = h("small", {}, t("pays", { n: view.pay[row] }));
    return h(
      "div",
      {
        class: ["office", offered && "open"],
        style: { "--row": row },
        onclick: (event) => onOffice(row, event),
      },
      h("div", { class: "title" }, h("b", {}, officeName(row)), pay),
      fan(places[row].map((card) => official(card, row))),
      h("div", { class: "slot" }, offered),
    );
  }

  function held(card) {
    if (!turn || view.phase !== "appoint") return face(card);
    function onclick() {
      pick(card);
      stage.querySelector(".offer")?.focus({ preventScroll: true });
    }
    return face(card, {
      "data-key": `card-${card}`,
      "data-next": true,
      "aria-pressed": String(card === picked),
      onclick,
    });
  }

  function dismissedCards() {
    const sign = (card) =>
      h(
        "span",
        { class: [suitClass(card), view.just_dismissed.includes(card) && "new"] },
        cardSign(card),
      );
    const title = view.dismissed.length > 0 && h("small", {}, t("dismissed"));
    return h("div", { class: "gone" }, title, view.dismissed.map(sign));
  }

  function bottom() {
    const deck = h("div", { class: "deck" }, h("span", { class: "card back" }, view.cards_left));
    const cards = view.seat === null ? [] : view.hands[view.seat];
    const hand = h(
      "div",
      { class: "hand", role: "group", "aria-label": t("yourHand") },
      cards.map(held),
    );
    return h("div", { class: "bottom" }, deck, hand, dismissedCards());
  }

  function answerButton(name, look, label = t(name)) {
    const action = actionOf(name);
    return button(name, label, () => turn.act([action]), {
      class: look,
      disabled: !isLegal(action),
      "data-next": true,
    });
  }

  const asking = (text) =>
    h("p", {}, text, h("small", { id: "forecast" }, sayAll(turn.forecast.lines)));

  function dismissalTask() {
    if (!isLegal(actionOf("settle"))) return view.phase === "repair" ? "mustRepair" : "mustDismiss";
    const mayDismiss = turn.legal[0] < FIRST_ANSWER;
    if (isLegal(actionOf("impeach"))) return mayDismiss ? "mayImpeach" : "settleOrImpeach";
    return mayDismiss ? "maySettle" : "onlySettle";
  }

  function dismissalQuestion() {
    const { bonus, fine, net, bankrupt } = turn.forecast.figures;
    const isRepair = view.phase === "repair";
    const sum = (name, amount) =>
      h("span", { id: name }, h("small", {}, t(name)), h("b", {}, amount));
    const takeBack = () => turn.session.request("take-back");
    return [
      asking(t(dismissalTask())),
      h(
        "div",
        { class: "sums", role: "status" },
        sum("bonus", bonus),
        sum("fine", fine),
        sum("net", signed(net)),
      ),
      buttons(
        bankrupt ? answerButton("settle", "danger", t("ruin")) : answerButton("settle", "primary"),
        !isRepair && answerButton("impeach"),
        !isRepair &&
          button("take-back", t("takeBack"), takeBack, { disabled: !turn.may_take_back }),
      ),
    ];
  }

  function question() {
    switch (view.phase) {
      case "appoint":
        return h(
          "p",
          {},
          picked === null ? t("pickCard") : t("pickOffice", { card: cardName(picked) }),
        );
      case "vote":
        return [
          asking(t("motion")),
          buttons(answerButton("support", "primary"), answerButton("oppose")),
        ];
      case "challenge":
        return [
          asking(t("mayChallenge")),
          buttons(answerButton("challenge", "primary"), answerButton("pass")),
        ];
      default:
        return dismissalQuestion();
    }
  }

  function show(next, { turn: nextTurn = null }) {
    if (nextTurn?.turn !== turn?.turn) picked = null;
    places = placesFor(next);
    view = next;
    turn = nextTurn;
    stage.classList.toggle("referee", view.seat === null);
    put(
      stage,
      players(view, facts.players),
      h("div", { class: "court" }, range(OFFICES).map(office)),
      bottom(),
    );
  }

  function putDown() {
    const card = picked;
    pick(null);
    stage.querySelector(`[data-key="card-${card}"]`).focus();
  }

  function key(event) {
    if (event.key === "Escape" && picked !== null) putDown();
    const step = ARROWS[event.key];
    const group = event.target.closest?.(".hand, .court, #prompt");
    if (!step || !group || !turn) return;
    const choices = [...group.querySelectorAll("button:enabled")];
    choices.at((choices.indexOf(event.target) + step) % choices.length)?.focus();
    event.preventDefault();
  }

  return {
    pace: 700,
    subtitle: (seen) => t("cardsLeft", { n: seen.cards_left }),
    info: possibleKings,
    standings: (seen) => standings(seen, facts.players),
    show,
    question,
    spell,
    key,
  };
}
