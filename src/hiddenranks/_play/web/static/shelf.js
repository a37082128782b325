// The games of a record file, to choose among.
import { byId, h, put, range } from "./dom.js";
import { t } from "./words.js";

const MOST_LISTED = 200;

const addressOf = (number) => `#review/${number}/referee/0`;

export function gameNumberField(records, value) {
  const onchange = (event) => (location.hash = addressOf(event.target.value));
  const input = h("input", {
    type: "number",
    "data-key": "game",
    min: 1,
    max: records,
    value,
    onchange,
  });
  return h("label", {}, t("gameNumber", { n: records }), input);
}

export function openShelf({ file, records }) {
  const link = (number) =>
    h("a", { href: addressOf(number), "data-key": `game-${number}` }, number);
  function redraw() {
    const links = range(Math.min(records, MOST_LISTED)).map((index) => link(index + 1));
    document.title = file;
    put(byId("title"), file);
    put(byId("subtitle"));
    put(byId("tools"));
    byId("main").className = "shelf";
    put(byId("main"), h("div", { class: "panel" }, gameNumberField(records), h("p", {}, links)));
  }
  return () => ({ redraw });
}
