// Arranging a Junqi army before the battle, and saving and loading set-ups.
import { button, closeDialog, dialog, h, range, toast } from "./dom.js";
import { names, say, t } from "./words.js";

const MOST_BYTES = 1 << 16;

// J4, to light the posts that a swap may go to. The server has the last word.
export function brokenRule(kind, post, view, terrain) {
  const row = Math.floor(post / view.width), depth = view.seat ? 5 - row : row - 6;
  if (kind === "flag" && terrain[post] !== "headquarters") return "flagRule";
  if (kind === "mine" && depth < 4) return "mineRule";
  return kind === "bomb" && depth === 0 ? "bombRule" : null;
}

export function setupButtons(view, now, rules) {
  const sectors = view.width / 5;
  const chooser = h("input", { type: "file", multiple: true, hidden: true, "data-key": "files", onchange: chosen });
  function chosen() {
    load([...chooser.files], sectors, rules, now);
    chooser.value = ""; // Or the same file could not be chosen twice.
  }
  async function saveLayouts() {
    for (const sector of range(sectors)) if (!(await now.download(`setup/${sector + 1}`))) return;
  }
  return h("div", { class: "buttons" },
    button("begin", t("begin"), () => now.send("begin", { stepwise: true }), { class: "primary" }),
    button("mixed", t("mixed"), () => now.send("suggest", { mixed: true })),
    button("sectors", t("sectors"), () => now.send("suggest", { mixed: false })),
    button("load", t("load"), () => chooser.click()),
    button("save-grid", t("saveGrid"), () => now.download("setup")),
    button("save-jql", t("saveJql"), saveLayouts),
    chooser);
}

async function load(files, sectors, rules, now) {
  if (!files.length) return;
  if (files.length > 6 || files.some((file) => file.size > MOST_BYTES)) return toast(t("tooLarge"));
  files.sort((a, b) => a.name.localeCompare(b.name));
  const raw = await Promise.all(files.map(async (file) =>
    Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join("")));
  if (sectors === 1 || !raw.every((text) => text.startsWith("QQGame"))) return now.send("load", { files: raw.map(btoa) });

  const arms = Object.keys(names.arms).slice(0, rules.arms);
  const select = (labels, chosen) => h("select", {}, labels.map((label, at) => h("option", { selected: at === chosen }, label)));
  const rows = range(sectors).map((sector) => {
    const file = sector % files.length;
    const named = files.length === sectors ? arms.findIndex((arm) => files[file].name.includes(arm)) : -1;
    return [select(files.map(({ name }) => name), file), select(arms.map((arm) => say(names.arms[arm])), named < 0 ? sector % arms.length : named)];
  });
  function confirm() {
    closeDialog();
    now.send("load", { files: rows.map(([file]) => btoa(raw[file.selectedIndex])), arms: rows.map(([, arm]) => arms[arm.selectedIndex]) });
  }
  dialog(h("h2", {}, t("chooseArms")), rows.map((row, at) => h("label", {}, at + 1, row)),
    h("div", { class: "buttons" }, button("confirm", t("load").replace(/…/g, ""), confirm, { class: "primary" }), button("cancel", t("cancel"), closeDialog)));
}
