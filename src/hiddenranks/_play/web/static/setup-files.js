// Loading a Junqi set-up from files, and saving it to them.
import * as api from "./api.js";
import { button, buttons, h, range } from "./dom.js";
import { closeDialog, dialog, report, toast } from "./notices.js";
import { armName } from "./pieces.js";
import { names, t } from "./words.js";

const MOST_BYTES = 1 << 16;
const MOST_FILES = 6;
const JQL_MARK = "QQGame"; // how a .jql layout begins

export function fileButtons(session, { rules }) {
  const sectors = rules.arms * rules.copies;
  const chooser = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    "data-key": "files",
    onchange,
  });
  function onchange() {
    load([...chooser.files], session, rules);
    chooser.value = ""; // Or the same file could not be chosen twice.
  }
  async function saveLayouts() {
    for (const sector of range(sectors)) await api.download(`${session.path}/setup/${sector + 1}`);
  }
  return [
    button("load", t("load"), () => chooser.click()),
    button("save-grid", t("saveGrid"), () => api.download(`${session.path}/setup`).catch(report)),
    button("save-jql", t("saveJql"), () => saveLayouts().catch(report)),
    chooser,
  ];
}

// A character for each byte, which is what `btoa` takes.
async function read(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return {
    name: file.name,
    content: Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""),
  };
}

async function load(chosen, session, rules) {
  if (!chosen.length) return;
  if (chosen.length > MOST_FILES || chosen.some((file) => file.size > MOST_BYTES))
    return toast(t("tooLarge"));
  const files = await Promise.all(chosen.sort((a, b) => a.name.localeCompare(b.name)).map(read));
  const areLayouts = files.every(({ content }) => content.startsWith(JQL_MARK));
  if (areLayouts && rules.arms > 1) askForSectors(files, session, rules);
  else session.request("load", { files: files.map(({ content }) => btoa(content)) });
}

// A .jql layout is one sector of one arm, so the person says which goes where.
function askForSectors(files, session, rules) {
  const arms = Object.keys(names.arms);
  const sectors = rules.arms * rules.copies;
  function menu(labels, chosen) {
    return h(
      "select",
      {},
      labels.map((label, index) => h("option", { selected: index === chosen }, label)),
    );
  }
  function row(sector) {
    const file = sector % files.length;
    const inName =
      files.length === sectors ? arms.findIndex((arm) => files[file].name.includes(arm)) : -1;
    return {
      file: menu(
        files.map(({ name }) => name),
        file,
      ),
      arm: menu(arms.map(armName), inName < 0 ? sector % arms.length : inName),
    };
  }
  const rows = range(sectors).map(row);
  function confirm() {
    closeDialog();
    session.request("load", {
      files: rows.map(({ file }) => btoa(files[file.selectedIndex].content)),
      arms: rows.map(({ arm }) => arms[arm.selectedIndex]),
    });
  }
  dialog(
    h("h2", {}, t("chooseArms")),
    rows.map(({ file, arm }, sector) => h("label", {}, sector + 1, file, arm)),
    buttons(
      button("confirm", t("loadThese"), confirm, { class: "primary" }),
      button("cancel", t("cancel"), closeDialog),
    ),
  );
}
