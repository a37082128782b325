// Marking an enemy piece with a guess, and asking what the fights prove about it.
import { postName } from "./board.js";
import { button, closeDialog, dialog, h, put } from "./dom.js";
import { isChinese, names, say, t } from "./words.js";

export function askGuess(piece, view, rules, now) {
  const { post } = piece, guess = { ...now.guesses[post] }, proof = h("p", { id: "proof", role: "status" });
  const arms = rules.arms > 1 || rules.field !== "full";
  const choices = (key, list) => h("div", { class: "buttons" }, Object.keys(list).map((name) =>
    button(`guess-${name}`, say(list[name]), (event) => {
      guess[key] = guess[key] === name ? null : name;
      for (const each of event.target.parentNode.children) each.ariaPressed = String(each === event.target && guess[key] === name);
      now.guess({ post, ...guess });
    }, { "aria-pressed": String(guess[key] === name) })));
  async function prove() {
    const found = await now.proof(post);
    if (found) put(proof, t("canBe", { kinds: found.kinds.map((kind) => say(names.kinds[kind])).join(isChinese() ? "、" : ", ") }));
  }
  dialog(h("h2", {}, t("guessAt", { post: postName(post, view.width) })),
    arms && !piece.arm && choices("arm", names.arms), choices("kind", names.kinds), proof,
    h("div", { class: "buttons" }, button("close", t("close"), closeDialog, { class: "primary" }), button("prove", t("prove"), prove)));
}
