// The set-ups that the person has saved under names. The server keeps them from game to game.
import * as api from "./api.js";
import { button, buttons, h } from "./dom.js";
import { closeDialog, confirmFirst, dialog, report, toast } from "./notices.js";
import { t } from "./words.js";

const LONGEST_NAME = 40;

export class NamedSetups {
  constructor(names) {
    this.names = names;
  }

  offers({ session }) {
    const offer = (name) =>
      button(`named-${name}`, name, () => session.request("named/load", { name }));
    if (!this.names.length) return null;
    return h("div", { id: "named" }, h("h3", {}, t("namedSetups")), buttons(this.names.map(offer)));
  }

  saveButton(turn) {
    return button("save-as", t("saveAs"), () => this.#openDialog(turn));
  }

  async #change(turn, what, body) {
    const { named } = await api.post(`${turn.session.path}/named/${what}`, body);
    this.names = named;
    closeDialog();
    turn.redraw();
  }

  async #save(turn, name, replace) {
    try {
      await this.#change(turn, "save", { name, replace });
      toast(t("savedAs", { name }));
    } catch (error) {
      if (error.status !== api.NAME_TAKEN) return report(error);
      confirmFirst(t("sureReplace", { name }), t("replace"), () => this.#save(turn, name, true));
    }
  }

  #askToDelete(turn, name) {
    const remove = () => this.#change(turn, "delete", { name }).catch(report);
    confirmFirst(t("sureDelete", { name }), t("discard"), remove);
  }

  #openDialog(turn) {
    const input = h("input", {
      type: "text",
      "data-key": "name",
      required: true,
      maxlength: LONGEST_NAME,
      autofocus: true,
    });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#save(turn, input.value, false);
    };
    const entry = (name) =>
      h(
        "li",
        {},
        name,
        button(`delete-${name}`, t("discard"), () => this.#askToDelete(turn, name)),
      );
    const save = h("button", { class: "primary", "data-key": "save" }, t("save"));
    dialog(
      h("h2", {}, t("saveSetup")),
      h(
        "form",
        { onsubmit },
        h("label", {}, t("name"), input),
        buttons(save, button("cancel", t("cancel"), closeDialog)),
      ),
      this.names.length > 0 && [
        h("h3", {}, t("namedSetups")),
        h("ul", { class: "saved" }, this.names.map(entry)),
      ],
    );
  }
}
