// Playing Junqi: what a click on a post means in each phase, and the questions.
import { makeBoard } from "./board.js";
import { button, buttons, h } from "./dom.js";
import { isMarkKey, Marker } from "./guesses.js";
import { info, standings } from "./junqi-panels.js";
import { once, toast } from "./notices.js";
import { kindName, pieceName, postName, ROWS, SIDES, tile, withoutArms } from "./pieces.js";
import { brokenRule, setupKey, setupPanel } from "./setup.js";
import { sayAll, t } from "./words.js";

export { seatName } from "./pieces.js";

const ANSWERS = ["bomb", "mine", "mobile_flag", "decline"]; // the actions after those for posts
const EMBLEM = [
  { side: "red", arm: "rock", kind: "marshal" },
  { side: "red", arm: "scissors", kind: "bomb" },
  { side: "red", arm: "paper", kind: "flag" },
  { side: "blue", arm: "scissors" },
  { side: "blue" },
];
const WIDEST_UPRIGHT = 15; // columns, beside which the panels still fit

const answerName = (name) => (name === "decline" ? t(name) : kindName(name));

export function emblem(rules) {
  const tiles = EMBLEM.map((piece) => tile(rules.arms > 1 ? piece : { ...piece, arm: null }));
  return h("div", { class: "emblem", "aria-hidden": "true" }, tiles);
}

export function mount(stage, facts) {
  const { terrain } = facts.board;
  const posts = terrain.length;
  const drawSetup = setupPanel(facts);
  let board = null;
  let view = null;
  let turn = null; // while the person is to decide
  let isWaiting = false; // for the opponent
  let picked = null; // a post
  let advisedPosts = [];

  const plain = (seen) => (facts.board.has_arms ? seen : withoutArms(seen));
  // Between a post and the action that points at it, either way: blue counts from the other end.
  const flip = (number, seat = view.seat) => (seat ? posts - 1 - number : number);
  const postsOf = (seat, actions) =>
    actions.filter((action) => action < posts).map((action) => flip(action, seat));

  const pieceOn = (post) => view.pieces.find((piece) => piece.post === post);
  const isOwn = (post) => pieceOn(post)?.side === SIDES[view.seat];
  const isEnemy = (post) => Boolean(pieceOn(post)) && !isOwn(post);
  const targetsOf = (post) =>
    post === null ? [] : postsOf(view.seat, turn.moves[flip(post)] ?? []);
  const canMove = (post) => flip(post) in turn.moves;
  const markerFor = (post) => new Marker(pieceOn(post), facts, turn.session);

  // Each attack that the person could make now, as its two posts.
  function attacks() {
    const sources = postsOf(view.seat, Object.keys(turn.moves).map(Number));
    return sources.flatMap((source) =>
      targetsOf(source)
        .filter(isEnemy)
        .map((target) => [source, target]),
    );
  }

  // The rule that swapping two of the person's pieces would break, if any.
  function objection(one, other) {
    return (
      brokenRule(pieceOn(one).kind, other, view, terrain) ??
      brokenRule(pieceOn(other).kind, one, view, terrain)
    );
  }

  function pick(post) {
    picked = post;
    turn.redraw();
  }

  function clickToArrange(post) {
    if (!isOwn(post)) return toast(t("pickOwn"));
    if (picked === null) return pick(post);
    const rule = objection(picked, post);
    if (rule) return toast(t(rule));
    turn.session.request("swap", { posts: [picked, post] });
    pick(null);
  }

  function clickToChoose(post) {
    if (turn.legal.includes(flip(post))) turn.act([flip(post)]);
    else toast(t("notThatOne"));
  }

  function clickToMove(post) {
    if (canMove(post)) pick(post);
    else if (targetsOf(picked).includes(post)) turn.act([flip(picked), flip(post)]);
    else if (isOwn(post)) toast(t("cannotMove"));
    else if (picked !== null) toast(t("cannotReach"));
    else if (isEnemy(post)) openPalette(post);
    else toast(t("pickOwn"));
  }

  function click(post) {
    if (!turn) return;
    if (post === picked) pick(null);
    else if (turn.arranging) clickToArrange(post);
    else if (view.choice) clickToChoose(post);
    else clickToMove(post);
  }

  function openPalette(post) {
    if (turn && isEnemy(post)) markerFor(post).openPalette(board.nodeOf(post), view.width);
  }

  function lift(post) {
    if (turn && post !== picked) pick(post);
  }

  // It gives the function from a post to its classes.
  function lights() {
    if (!turn) return () => [];
    if (turn.arranging) {
      const isBarred = (post) => picked !== null && objection(picked, post);
      return (post) => (isOwn(post) ? ["movable", isBarred(post) && "barred"] : []);
    }
    if (view.choice) return (post) => [turn.legal.includes(flip(post)) && "candidate"];
    const urgent = turn.forecast.figures.must_attack && picked === null ? attacks() : [];
    const targets = targetsOf(picked);
    return (post) => [
      canMove(post) && "movable",
      targets.includes(post) && "target",
      urgent.some(([source]) => source === post) && "attacker",
      urgent.some(([, target]) => target === post) && "attacked",
    ];
  }

  function idleWarning() {
    const { lines, figures } = turn.forecast;
    if (!lines.length) return null;
    const means = figures.must_attack && t(attacks().length ? "litCanAttack" : "noneCanAttack");
    return h(
      "p",
      { id: "idle", class: figures.must_attack && "warning", role: "alert" },
      sayAll(lines),
      means,
    );
  }

  function choiceQuestion(choice) {
    function answer(name, index) {
      const action = posts + index;
      return (
        turn.legal.includes(action) && button(name, answerName(name), () => turn.act([action]))
      );
    }
    const parts = { piece: pieceName(choice), becomes: choice.becomes && kindName(choice.becomes) };
    return [
      h("p", { role: "status" }, t(`choice=${choice.phase}`, parts)),
      buttons(ANSWERS.map(answer)),
    ];
  }

  function question() {
    if (turn.arranging) return drawSetup(turn);
    if (view.choice) return choiceQuestion(view.choice);
    return [idleWarning(), h("p", {}, t(picked === null ? "pickPiece" : "pickTarget"))];
  }

  function show(
    seen,
    { turn: nextTurn = null, guesses = {}, advised = null, isWaiting: waits = false },
  ) {
    const isNewTurn = nextTurn?.turn !== turn?.turn;
    // While arranging, the next piece may be picked before the last swap has been answered.
    if (isNewTurn && !nextTurn?.arranging) picked = null;
    view = plain(seen);
    turn = nextTurn;
    isWaiting = waits;
    advisedPosts = advised ? postsOf(advised.seat, advised.actions) : [];
    board ??= makeBoard(stage, facts.board, view.seat === 1, {
      click: once(click),
      lift,
      rightPress: openPalette,
    });
    const ofTurn = lights();
    const lightsOf = (post) => [
      post === picked && "picked",
      advisedPosts.includes(post) && "advised",
      ...ofTurn(post),
    ];
    board.show(view, { lightsOf, guesses, isInteractive: Boolean(turn) });
    const asksForPost = turn && view.choice && turn.legal[0] < posts;
    if (isNewTurn && asksForPost) board.focus(flip(turn.legal[0]));
  }

  function spell(seen, actions) {
    if (actions[0] >= posts) return answerName(ANSWERS[actions[0] - posts]);
    const path = postsOf(seen.seat, actions);
    const kind = seen.pieces?.find((piece) => piece.post === path[0])?.kind;
    const route = path.map((post) => postName(post, seen.width)).join(" → ");
    const words = kind ? `${kindName(kind)} ${route}` : route;
    return path.length > 1 ? words : t("choosing", { what: words });
  }

  function key(event) {
    if (event.ctrlKey || event.metaKey) {
      if (turn?.arranging) setupKey(event, turn.session);
      return;
    }
    if (event.key === "Escape" && picked !== null) pick(null);
    if (isMarkKey(event) && isEnemy(board.pointedAt())) {
      if (turn) markerFor(board.pointedAt()).key(event);
      else if (isWaiting) toast(t("notYourTurn"));
    }
    board.key(event);
  }

  return {
    pace: 480,
    isWide: posts / ROWS > WIDEST_UPRIGHT,
    subtitle: (seen) => (seen.deploying ? "" : t("round", { n: seen.round })),
    info: (seen) => info(plain(seen), facts),
    standings: (seen) => standings(seen, facts.players),
    show,
    question,
    spell,
    key,
  };
}
