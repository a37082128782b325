// Junqi's board: the ground as one picture, and a button on each post.
import { classNames, h, prefersCalm, put, svg } from "./dom.js";
import { announceFight, soundButton } from "./fights.js";
import { isRightButton } from "./gestures.js";
import { Ground } from "./ground.js";
import { draggable, zoomable } from "./handling.js";
import { pieceName, postName, ROWS, tile } from "./pieces.js";
import { isChinese, t } from "./words.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// `handlers` are told of a `click` or a `rightPress` on a post, and of the `lift` of a dragged piece.
export function makeBoard(stage, board, turned, handlers) {
  const ground = new Ground(board, turned);
  const posts = board.terrain.map((_, post) => postButton(post));
  const drawn = []; // for each post, what its button shows
  const trails = svg("g");
  const frame = h(
    "div",
    { class: "board" },
    ground.picture(trails),
    posts.filter((_, post) => ground.isInPlay(post)),
  );
  const zoom = zoomable(frame);
  const sound = soundButton();
  let cursor = ground.onScreen((ROWS / 2) * ground.columns + Math.floor(ground.columns / 2));
  let isSteered = false; // by the arrows, since the pointer last moved
  let movesShown = null;

  stage.style.setProperty("--across", ground.width);
  stage.style.setProperty("--down", ground.height);
  stage.style.setProperty("--row", ground.rowHeight);
  posts[cursor].tabIndex = 0;
  draggable(zoom.port, handlers.lift, handlers.click);
  frame.addEventListener("contextmenu", (event) => event.preventDefault());
  frame.addEventListener("pointermove", () => (isSteered = false));
  put(stage, zoom.port, h("div", { class: "board-tools" }, zoom.buttons, sound.button));

  function postButton(post) {
    function onclick() {
      moveCursor(post);
      handlers.click(post);
    }
    function onpointerdown(event) {
      if (isRightButton(event)) handlers.rightPress(post);
    }
    return h("button", {
      type: "button",
      "data-post": post,
      tabindex: -1,
      style: ground.position(post),
      onclick,
      onpointerdown,
    });
  }

  // Only one post is a stop for the Tab key.
  function moveCursor(post) {
    posts[cursor].tabIndex = -1;
    cursor = post;
    posts[cursor].tabIndex = 0;
  }

  function focus(post) {
    moveCursor(post);
    posts[post].focus({ preventScroll: true });
    posts[post].scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function description(post, piece, guess) {
    if (!piece) return t(board.terrain[post]);
    const facts = [`${t(piece.side)} ${pieceName(piece)}`];
    if (piece.kind && piece.revealed) facts.push(t("armKnown"));
    if (guess) facts.push(t("guessed", { piece: pieceName(guess) }));
    return facts.join(", ");
  }

  function drawPost(post, piece, guess) {
    const content = JSON.stringify([piece, guess, isChinese()]);
    if (drawn[post] === content) return;
    drawn[post] = content;
    const node = posts[post];
    node.title = `${postName(post, ground.columns)}: ${description(post, piece, guess)}`;
    node.ariaLabel = node.title;
    const sign = board.terrain[post] === "headquarters" && h("small", {}, t("hq"));
    put(node, piece ? tile(piece, guess) : sign);
  }

  function trail(move, isLatest) {
    const [cx, cy] = ground.centre(move.source);
    const line = ground.lines([[move.source, move.target]]);
    return svg(
      "g",
      { class: ["trail", isLatest && "latest"] },
      line,
      svg("circle", { cx, cy, r: 15 }),
    );
  }

  function slide({ source, target }) {
    const [x, y] = ground.centre(source);
    const [toX, toY] = ground.centre(target);
    const scale = frame.clientWidth / ground.width;
    const from = `translate(${scale * (x - toX)}px, ${scale * (y - toY)}px)`;
    posts[target].firstChild?.animate(
      { transform: [from, "none"] },
      { duration: 240, easing: "ease-out" },
    );
  }

  function playMove(move, seat) {
    const hasArrived = !move.fight || move.fight === "won";
    if (hasArrived && !prefersCalm()) slide(move);
    if (move.fight) announceFight(move, seat, frame, posts[move.target]);
  }

  // `lightsOf` gives a post's extra classes.
  function show(view, { lightsOf, guesses, isInteractive }) {
    const pieces = new Map(view.pieces.map((piece) => [piece.post, piece]));
    const latest = view.last.at(-1);
    zoom.translate();
    sound.translate();
    posts.forEach((node, post) => {
      const hasFought = view.last.some((move) => move.fight && move.target === post);
      node.className = classNames([
        "post",
        latest?.target === post && "arrived",
        hasFought && "fought",
        ...lightsOf(post),
      ]);
      node.toggleAttribute("data-next", isInteractive && post === cursor);
      drawPost(post, pieces.get(post), guesses[post]);
    });
    put(
      trails,
      view.last.map((move) => trail(move, move === latest)),
    );
    if (movesShown !== null && view.moves === movesShown + 1) playMove(latest, view.seat);
    movesShown = view.moves;
  }

  // The post that a key is meant for: the keyboard's own while the arrows are in use, or the pointer's.
  function pointedAt() {
    const node = frame.querySelector(isSteered ? ".post:focus" : ".post:hover");
    return node ? Number(node.dataset.post) : null;
  }

  function key(event) {
    zoom.key(event);
    const step = ARROWS[event.key];
    if (!step || !frame.contains(event.target)) return;
    const next = ground.neighbour(cursor, ...step);
    if (next !== null) focus(next);
    isSteered = true;
    event.preventDefault();
  }

  return { show, focus, key, pointedAt, nodeOf: (post) => posts[post] };
}
