// Junqi's board: the ground as one picture, and a button on each post.
import { calm, h, put, range, svg } from "./dom.js";
import { draggable, zoomable } from "./handling.js";
import { isChinese, names, say, t } from "./words.js";

const ROWS = 12;
const RANKS = ["lieutenant", "captain", "major", "colonel", "brigadier", "major_general", "general", "marshal"];
const SHORT = {
  engineer: "Eng", lieutenant: "Lt", captain: "Cpt", major: "Maj", colonel: "Col", brigadier: "Brig",
  major_general: "MGen", general: "Gen", marshal: "Mar", bomb: "Bomb", mine: "Mine", flag: "Flag",
  mobile_flag: "MFlag",
};

const columnName = (column) => "a".repeat(Math.floor(column / 26)) + String.fromCharCode(97 + (column % 26));
export const postName = (post, width) => columnName(post % width) + (ROWS - Math.floor(post / width));
export const armMark = (arm) => h("i", { class: `arm ${arm}` });

export const pieceName = ({ arm, kind }) =>
  [arm && say(names.arms[arm]), kind ? say(names.kinds[kind]) : t("unknown")].filter(Boolean).join(isChinese() ? "" : " ");

export function tile(piece, guess) {
  const { side, revealed, camp_turns: rested } = piece, arm = piece.arm ?? guess?.arm, kind = piece.kind ?? guess?.kind;
  const label = kind && (isChinese() ? say(names.kinds[kind]).replace("可移动军", "动") : SHORT[kind]);
  return h("span", { class: ["piece", side, kind ? `kind-${kind}` : "unknown", piece.kind && revealed && "revealed", guess && "guessed"] },
    h("span", {}, arm && armMark(arm), RANKS.includes(kind) && h("b", {}, RANKS.indexOf(kind) + 1)),
    label && h("span", { class: "label" }, label),
    rested > 0 && h("em", {}, rested));
}

export function makeBoard(stage, { rows, terrain, roads, railways }, turned, onPost, lift) {
  const width = terrain.length / ROWS;
  // In hundredths of a column. The widest board is squeezed across, so its rows stay tall enough.
  const [down, river, edge] = [width > 15 ? 96 : 86, 50, 36];
  const size = [100 * width + 2 * edge, rows.length * down + river + 2 * edge];
  const shown = (post) => (turned ? terrain.length - 1 - post : post);
  const place = (post) => {
    const row = Math.floor(shown(post) / width);
    return [edge + 100 * ((shown(post) % width) + 0.5), edge + down * (row - rows[0] + 0.5) + river * (row >= ROWS / 2)];
  };
  const inPlay = (post) => rows.includes(Math.floor(post / width));
  const path = (links, name) => svg("path", { class: name, d: links.map(([a, b]) => `M${place(a)}L${place(b)}`).join("") });
  const ground = (kind, post) => {
    const [x, y] = place(post);
    if (!inPlay(post)) return null;
    if (kind === "camp") return svg("circle", { class: kind, cx: x, cy: y, r: 48 });
    if (kind === "headquarters") return svg("path", { class: kind, d: `M${x - 48},${y + 40}v-72l48,-16l48,16v72z` });
    return svg("rect", { class: "station", x: x - 20, y: y - 13, width: 40, height: 26, rx: 6 });
  };
  const marks = svg("g");
  const posts = range(terrain.length).map((post) => {
    const [x, y] = place(post);
    const style = { left: `${(100 * x) / size[0]}%`, top: `${(100 * y) / size[1]}%` };
    return h("button", { type: "button", "data-post": post, tabindex: -1, style, onclick: () => (moveCursor(post), onPost(post)) });
  });
  const frame = h("div", { class: "board", style: { "--across": size[0], "--down": size[1], "--row": down } },
    svg("svg", { viewBox: `0 0 ${size.join(" ")}`, "aria-hidden": "true" },
      svg("rect", { class: "river", y: size[1] / 2 - river / 2 + 4, width: size[0], height: river - 8 }),
      path(roads, "road"), path(railways, "rail"), path(railways, "ties"), terrain.map(ground),
      range(width).map((column) => svg("text", { x: place(column)[0], y: size[1] - edge / 2 }, columnName(column))),
      rows.map((row) => svg("text", { x: edge / 2 + 2, y: place(row * width)[1] }, ROWS - row)),
      marks),
    posts.filter((_, post) => inPlay(post)));
  const { port, zoomBy, label, controls } = zoomable(frame);
  draggable(port, lift, onPost);
  put(stage, port, controls);

  let cursor = shown(6 * width + Math.floor(width / 2)), moves = null;
  posts[cursor].tabIndex = 0;
  function moveCursor(post) {
    posts[cursor].tabIndex = -1;
    posts[(cursor = post)].tabIndex = 0;
  }

  function slide({ source, target, fight }) {
    const [[x, y], [toX, toY]] = [place(source), place(target)], scale = frame.clientWidth / size[0];
    const from = `translate(${scale * (x - toX)}px, ${scale * (y - toY)}px)`;
    if (!fight || fight === "won") posts[target].firstChild?.animate({ transform: [from, "none"] }, { duration: 240, easing: "ease-out" });
    if (fight) posts[target].animate({ boxShadow: ["0 0 0 0 #ff5a2c", "0 0 0 28px #ff5a2c00"] }, 520);
  }

  return {
    // `lit(post)` gives its extra classes.
    show(view, lit, interactive, guesses = {}) {
      label();
      const pieces = new Map(view.pieces.map((piece) => [piece.post, piece])), last = view.last.at(-1);
      posts.forEach((node, post) => {
        const piece = pieces.get(post), look = JSON.stringify([piece, guesses[post], isChinese()]);
        node.className = ["post", last?.target === post && (last.fight ? "fought" : "arrived"), ...lit(post)].filter(Boolean).join(" ");
        if (node.look === look) return;
        node.look = look;
        const what = piece ? `${t(piece.side)} ${pieceName(piece)}${piece.kind && piece.revealed ? `, ${t("armKnown")}` : ""}` : t(terrain[post]);
        node.title = node.ariaLabel = `${postName(post, width)}: ${what}${piece && guesses[post] ? `; ${t("guessed", { piece: pieceName(guesses[post]) })}` : ""}`;
        put(node, piece ? tile(piece, guesses[post]) : terrain[post] === "headquarters" && h("small", {}, t("hq")));
      });
      put(marks, view.last.map((move) => svg("g", { class: ["trail", move === last && "latest"] },
        path([[move.source, move.target]]), svg("circle", { cx: place(move.source)[0], cy: place(move.source)[1], r: 15 }))));
      if (last && moves !== null && view.moves > moves && !calm()) slide(last);
      moves = view.moves;
      for (const node of posts) node.toggleAttribute("data-next", interactive && node === posts[cursor]);
    },
    focus(post) {
      moveCursor(post);
      posts[post].focus({ preventScroll: true });
      posts[post].scrollIntoView({ block: "nearest", inline: "nearest" });
    },
    key(event) {
      if ("+=-".includes(event.key)) zoomBy(event.key === "-" ? 1 / 1.5 : 1.5);
      const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
      if (!step || !frame.contains(event.target)) return;
      const [row, column] = [Math.floor(shown(cursor) / width) + step[0], (shown(cursor) % width) + step[1]];
      if (rows.includes(row) && column >= 0 && column < width) this.focus(shown(row * width + column));
      event.preventDefault();
    },
  };
}
