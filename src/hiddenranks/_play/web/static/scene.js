// What a game in progress and a review share: the layout, the log and the rules panel.
import { button, byId, h, put } from "./dom.js";
import * as junqi from "./junqi.js";
import * as republic from "./republic.js";
import { rulesText } from "./rules.js";
import { choiceName, isChinese, say, t } from "./words.js";

export const GAMES = { junqi, republic };

export function heading(game, subtitle, tools) {
  document.title = `${t(game)} · hiddenranks`;
  put(byId("title"), t(game));
  put(byId("subtitle"), subtitle);
  put(byId("tools"), tools);
}

export function makeScene(facts) {
  const [stage, prompt, info, tabs] = ["stage", "prompt", "info", "tabs"].map((id) => h("div", { id }));
  const log = h("ol", { id: "log", role: "log", tabindex: 0, hidden: facts.arranging });
  const rules = h("div", { id: "rules", class: "rules", tabindex: 0, hidden: !facts.arranging });
  const wide = facts.rules.field === "full" && facts.rules.arms * facts.rules.copies > 3;
  byId("main").className = `table ${facts.game}${wide ? " wide" : ""}`;
  put(byId("main"), stage, prompt, info, h("div", { id: "notes" }, tabs, log, rules));
  let written = [], language, begun = !facts.arranging;

  function showTabs() {
    const tab = (name, part) =>
      button(name, t(name), () => {
        log.hidden = part !== log;
        rules.hidden = part !== rules;
        for (const each of tabs.children) each.ariaPressed = String(each.dataset.key === name);
        log.scrollTop = log.scrollHeight;
      }, { "aria-pressed": String(!part.hidden) });
    const inForce = Object.entries(facts.rules).filter(([, value]) => value !== false);
    const item = ([name, value]) => (value === true ? t(name) : t("inForce", { name: t(name), value: choiceName(name, value) }));
    put(tabs, tab("log", log), tab("rules", rules));
    put(rules, rulesText(facts.game, facts.rules), h("h3", {}, t("changed")), h("p", {}, inForce.map(item).join(" · ")));
  }

  // Only what is new is added, so that a screen reader reads only that.
  function showLog(lines) {
    if (language !== isChinese()) {
      [language, written] = [isChinese(), []];
      showTabs();
    }
    if (lines.length && !begun) tabs.firstChild.click(); // The rules have been there since setting up.
    begun ||= lines.length > 0;
    let same = 0;
    while (same < written.length && written[same] === lines[same]) same++;
    while (log.children.length > same) log.lastChild.remove();
    for (const line of lines.slice(same)) log.append(h("li", {}, say(line)));
    written = [...lines];
    log.scrollTop = log.scrollHeight;
  }

  return { prompt, info, wide, showLog, table: GAMES[facts.game].mount(stage, facts) };
}
