// Playing Junqi: what a click on a post means in each phase, and the panels beside the board.
import { armMark, makeBoard, pieceName, postName, tile } from "./board.js";
import { button, h, range, toast } from "./dom.js";
import { askGuess } from "./guesses.js";
import { brokenRule, setupButtons } from "./setup.js";
import { names, playerName, say, t } from "./words.js";

export const seatName = (seat) => t(["red", "blue"][seat]);

const SIDES = ["red", "blue"];
const WARNING = 3; // moves left on the idle clock
const ANSWERS = ["bomb", "mine", "mobile_flag", "decline"];
const answerName = (name) => (name === "decline" ? t(name) : say(names.kinds[name]));

export const emblem = () =>
  h("div", { class: "emblem", "aria-hidden": "true" },
    [["red", "rock", "marshal"], ["red", "scissors", "bomb"], ["red", "paper", "flag"], ["blue", "scissors"], ["blue"]]
      .map(([side, arm, kind]) => tile({ side, arm, kind })));

export function mount(stage, facts) {
  const { terrain } = facts.board, count = terrain.length;
  let board, view, now = null, picked = null, advised = [];
  const flip = (number, seat = view.seat) => (seat ? count - 1 - number : number); // between a post and its action
  const postsOf = (seat, actions) => actions.filter((action) => action < count).map((action) => flip(action, seat));
  const mine = (post) => view.pieces.find((piece) => piece.post === post && piece.side === SIDES[view.seat]);
  const enemy = (post) => view.pieces.find((piece) => piece.post === post && piece.side !== SIDES[view.seat]);
  const movesLeft = () => view.idle_limit - view.idle[view.seat];
  const pressed = () => !view.choice && movesLeft() <= WARNING;
  const attacks = (post) => now.moves[flip(post)]?.some((to) => enemy(flip(to)));
  const objection = (a, b) => brokenRule(mine(a).kind, b, view, terrain) ?? brokenRule(mine(b).kind, a, view, terrain);

  function pick(post) {
    picked = post;
    now.redraw();
  }

  function onPost(post) {
    if (!now) return;
    if (post === picked) return pick(null);
    if (now.arranging) {
      if (!mine(post) || picked === null) return pick(mine(post) ? post : null);
      return objection(picked, post) ? toast(t(objection(picked, post))) : now.send("swap", { posts: [picked, post] });
    }
    if (view.choice) return now.legal.includes(flip(post)) ? now.act([flip(post)]) : toast(t("notThatOne"));
    if (now.moves[flip(post)]) return pick(post);
    if (picked !== null && now.moves[flip(picked)].includes(flip(post))) return now.act([flip(picked), flip(post)]);
    if (picked === null && enemy(post)) return askGuess(enemy(post), view, facts.rules, now);
    if (mine(post) || picked !== null) toast(t(mine(post) ? "cannotMove" : "cannotReach"));
  }

  function lit(post) {
    const own = [post === picked && "picked", advised.includes(post) && "advised"];
    if (!now) return own;
    if (now.arranging) return [...own, mine(post) && "movable", picked !== null && mine(post) && objection(picked, post) && "barred"];
    if (view.choice) return [...own, now.legal.includes(flip(post)) && "candidate"];
    if (pressed() && picked === null) {
      const attacked = enemy(post) && Object.values(now.moves).some((each) => each.includes(flip(post)));
      own.push(attacks(post) && "attacker", attacked && "attacked");
    }
    return [...own, now.moves[flip(post)] && "movable", picked !== null && now.moves[flip(picked)].includes(flip(post)) && "target"];
  }

  function question() {
    if (now.arranging) return [h("p", {}, t("arrange")), setupButtons(view, now, facts.rules)];
    const { choice } = view;
    if (!choice) {
      const warning = pressed() && t(`idle_${facts.rules.idle_result}${movesLeft() === 1 ? "_now" : ""}`, { n: movesLeft() });
      const means = t(Object.keys(now.moves).some((pick) => attacks(flip(Number(pick)))) ? "litCanAttack" : "noneCanAttack");
      return [warning && h("p", { id: "idle", class: "warning", role: "alert" }, warning, means), h("p", {}, t(picked !== null ? "pickTarget" : "pickPiece"))];
    }
    const parts = { piece: pieceName(choice), becomes: choice.becomes && say(names.kinds[choice.becomes]) };
    const answers = ANSWERS.filter((_, at) => now.legal.includes(count + at));
    return [
      h("p", { role: "status" }, t(choice.phase === "last_stand" ? "lastStand" : choice.phase, parts)),
      h("div", { class: "buttons" }, answers.map((name) => button(name, answerName(name), () => now.act([count + ANSWERS.indexOf(name)])))),
    ];
  }

  function side(seen, seat) {
    const name = facts.players[seat] === "human" && seat === seen.seat ? t("you") : playerName(facts.players[seat]);
    return [h("b", { class: `side ${SIDES[seat]}` }, t(SIDES[seat])), h("small", { title: name }, name)];
  }
  const strength = (seen, seat) => t("piecesLeft", { n: seen.pieces.filter((piece) => piece.side === SIDES[seat]).length });

  return {
    pace: 480,
    subtitle: (seen) => (seen.deploying ? "" : t("round", { n: seen.round })),

    show(seen, turn, guesses, advice = turn?.hint && { seat: seen.seat, ...turn.hint.choices[0] }) {
      advised = advice ? postsOf(advice.seat, advice.actions) : [];
      const fresh = turn && turn.turn !== now?.turn;
      if (fresh || !turn) picked = null;
      [view, now] = [seen, turn];
      board ??= makeBoard(stage, facts.board, view.seat === 1, onPost, (post) => now && post !== picked && pick(post));
      board.show(view, lit, Boolean(now), guesses);
      if (fresh && view.choice && now.legal[0] < count) board.focus(flip(now.legal[0]));
      return now && question();
    },

    info(seen) {
      const clock = (seat) => {
        const [idle, limit] = [seen.idle[seat], seen.idle_limit];
        return h("div", { class: "clock", "data-side": SIDES[seat] },
          h("span", { class: "who" }, side(seen, seat)), h("small", {}, !seen.deploying && strength(seen, seat)),
          h("span", { class: ["gauge", limit - idle <= WARNING && "low"], role: "meter", "aria-label": t("idleClocks"), "aria-valuenow": idle, "aria-valuemax": limit, style: { "--full": `${(100 * idle) / limit}%` } }),
          h("b", {}, `${idle}/${limit}`));
      };
      const arms = ["rock", "scissors", "paper", "rock"];
      return [
        h("section", {}, h("h3", {}, t("idleClocks")), range(2).map(clock),
          facts.rules.arms > 1 && h("p", { class: "cycle" }, arms.map((arm, at) => [at > 0 && h("span", { "aria-label": t("beats") }, "›"), h("span", {}, armMark(arm), say(names.arms[arm]))]))),
        seen.losses.length > 0 && h("section", {}, h("h3", {}, t("lost")), h("div", { id: "tray" }, seen.losses.map((loss) =>
          h("span", { role: "img", "aria-label": `${pieceName(loss)} × ${loss.count}` }, tile(loss), loss.count > 1 && `×${loss.count}`)))),
      ];
    },

    standings: (seen) =>
      h("ol", { class: "standings" }, range(2).map((seat) =>
        h("li", { class: seen.winners.includes(seat) && "winner" }, h("span", {}, side(seen, seat)), h("b", {}, strength(seen, seat))))),

    spell(seen, actions) {
      if (actions[0] >= count) return answerName(ANSWERS[actions[0] - count]);
      const posts = postsOf(seen.seat, actions);
      const kind = seen.pieces?.find((piece) => piece.post === posts[0])?.kind;
      const words = `${kind ? `${say(names.kinds[kind])} ` : ""}${posts.map((post) => postName(post, seen.width)).join(" → ")}`;
      return posts.length > 1 ? words : t("choosing", { what: words });
    },

    key(event) {
      if (event.key === "Escape" && picked !== null) pick(null);
      board.key(event);
    },
  };
}
