// What a game in progress and a review share: the layout, the log and the rules panel.
import { button, byId, classNames, h, put } from "./dom.js";
import * as junqi from "./junqi.js";
import * as republic from "./republic.js";
import { rulebook } from "./rulebook.js";
import { isChinese, say, t } from "./words.js";

export const GAMES = { junqi, republic };

export const newGameButton = () => button("new", t("newGame"), () => (location.hash = ""));

export function heading(game, subtitle, tools) {
  document.title = `${t(game)} · hiddenranks`;
  put(byId("title"), t(game));
  put(byId("subtitle"), subtitle);
  put(byId("tools"), tools);
}

export function makeScene(facts) {
  const stage = h("div", { id: "stage" });
  const prompt = h("div", { id: "prompt" });
  const info = h("div", { id: "info" });
  const notes = makeNotes(facts);
  const table = GAMES[facts.game].mount(stage, facts);
  byId("main").className = classNames(["table", facts.game, table.isWide && "wide"]);
  put(byId("main"), stage, prompt, info, notes.node);
  return { prompt, info, table, showLog: notes.showLog };
}

// The log and the rules, behind a tab each. The rules show until a set-up is done.
function makeNotes(facts) {
  const tabs = h("div", { id: "tabs" });
  const log = h("ol", { id: "log", role: "log", tabindex: 0, hidden: facts.arranging });
  const rules = h("div", { id: "rules", class: "rules", tabindex: 0, hidden: !facts.arranging });
  let written = [];
  let wasChinese = null;
  let hasBegun = !facts.arranging;

  const scrollToEnd = () => (log.scrollTop = log.scrollHeight);
  new ResizeObserver(scrollToEnd).observe(log);

  function turnTo(name) {
    log.hidden = name !== "log";
    rules.hidden = name !== "rules";
    for (const tab of tabs.children) tab.ariaPressed = String(tab.dataset.key === name);
    scrollToEnd();
  }

  function translate() {
    const tab = (name) => button(name, t(name), () => turnTo(name));
    put(tabs, tab("log"), tab("rules"));
    put(
      rules,
      rulebook(facts.rulebook),
      h("h3", {}, t("keys")),
      h("p", {}, t(`${facts.game}Keys`)),
    );
    turnTo(log.hidden ? "rules" : "log");
    written = [];
    wasChinese = isChinese();
  }

  // Only what is new is added, so that a screen reader reads only that.
  function showLog(lines) {
    if (wasChinese !== isChinese()) translate();
    if (lines.length && !hasBegun) {
      hasBegun = true;
      turnTo("log");
    }
    const texts = lines.map(say);
    let same = 0;
    while (same < written.length && written[same] === texts[same]) same++;
    while (log.children.length > same) log.lastChild.remove();
    for (const text of texts.slice(same)) log.append(h("li", {}, text));
    written = texts;
    scrollToEnd();
  }

  return { node: h("div", { id: "notes" }, tabs, log, rules), showLog };
}
