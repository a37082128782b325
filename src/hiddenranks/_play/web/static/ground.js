// Where Junqi's posts lie, and the picture of the ground under them.
import { range, svg } from "./dom.js";
import { columnName, ROWS } from "./pieces.js";

// Lengths are in hundredths of a column.
const COLUMN = 100;
const RIVER = 50;
const EDGE = 36;

export class Ground {
  // `board` comes from the server. It is `turned` for blue, whose side is then at the bottom.
  constructor(board, turned) {
    this.board = board;
    this.turned = turned;
    this.columns = board.terrain.length / ROWS;
    // The widest board is squeezed across, so its rows stay tall enough.
    this.rowHeight = this.columns > 15 ? 96 : 86;
    this.width = COLUMN * this.columns + 2 * EDGE;
    this.height = board.rows.length * this.rowHeight + RIVER + 2 * EDGE;
  }

  // Between a post and its number on the screen, counted from the top left, either way.
  onScreen(post) {
    return this.turned ? this.board.terrain.length - 1 - post : post;
  }

  isInPlay(post) {
    return this.board.rows.includes(Math.floor(post / this.columns));
  }

  // The post that is so many rows down and columns across on the screen, if there is one.
  neighbour(post, down, across) {
    const row = Math.floor(this.onScreen(post) / this.columns) + down;
    const column = (this.onScreen(post) % this.columns) + across;
    const exists = this.board.rows.includes(row) && column >= 0 && column < this.columns;
    return exists ? this.onScreen(row * this.columns + column) : null;
  }

  centre(post) {
    const row = Math.floor(this.onScreen(post) / this.columns);
    const column = this.onScreen(post) % this.columns;
    const river = row >= ROWS / 2 ? RIVER : 0;
    return [
      EDGE + COLUMN * (column + 0.5),
      EDGE + this.rowHeight * (row - this.board.rows[0] + 0.5) + river,
    ];
  }

  // For an element's style.
  position(post) {
    const [x, y] = this.centre(post);
    return { left: `${(100 * x) / this.width}%`, top: `${(100 * y) / this.height}%` };
  }

  lines(links, look) {
    const segments = links.map(([from, to]) => `M${this.centre(from)}L${this.centre(to)}`);
    return svg("path", { class: look, d: segments.join("") });
  }

  #site(terrain, post) {
    if (!this.isInPlay(post)) return null;
    const [x, y] = this.centre(post);
    if (terrain === "camp") return svg("circle", { class: terrain, cx: x, cy: y, r: 48 });
    if (terrain === "headquarters")
      return svg("path", { class: terrain, d: `M${x - 48},${y + 40}v-72l48,-16l48,16v72z` });
    return svg("rect", { class: "station", x: x - 20, y: y - 13, width: 40, height: 26, rx: 6 });
  }

  // `overlay` is drawn on top.
  picture(overlay) {
    const { roads, railways, terrain, rows } = this.board;
    const columnLabel = (column) =>
      svg("text", { x: this.centre(column)[0], y: this.height - EDGE / 2 }, columnName(column));
    const rowLabel = (row) =>
      svg("text", { x: EDGE / 2 + 2, y: this.centre(row * this.columns)[1] }, ROWS - row);
    return svg(
      "svg",
      { viewBox: `0 0 ${this.width} ${this.height}`, "aria-hidden": "true" },
      svg("rect", {
        class: "river",
        y: (this.height - RIVER) / 2 + 4,
        width: this.width,
        height: RIVER - 8,
      }),
      this.lines(roads, "road"),
      this.lines(railways, "rail"),
      this.lines(railways, "ties"),
      terrain.map((each, post) => this.#site(each, post)),
      range(this.columns).map(columnLabel),
      rows.map(rowLabel),
      overlay,
    );
  }
}
