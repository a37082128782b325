// The games of a record file, to choose among.
import { byId, h, put, range } from "./dom.js";
import { t } from "./words.js";

const LISTED = 200;

export const openShelf = ({ file, records }) => () => ({
  redraw() {
    const address = (number) => `#review/${number}/referee/0`;
    const number = { type: "number", "data-key": "game", min: 1, max: records, onchange: (event) => (location.hash = address(event.target.value)) };
    put(byId("title"), (document.title = file));
    put(byId("subtitle"));
    put(byId("tools"));
    byId("main").className = "shelf";
    put(byId("main"), h("div", { class: "panel" },
      h("label", {}, t("gameNumber", { n: records }), h("input", number)),
      h("p", {}, range(Math.min(records, LISTED)).map((at) => h("a", { href: address(at + 1), "data-key": `game-${at + 1}` }, at + 1)))));
  },
});
