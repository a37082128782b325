// What appears over the page: a passing message, or a dialog.
import { button, buttons, byId, clamp, h, put } from "./dom.js";
import { isRepeatedPress } from "./gestures.js";
import { t } from "./words.js";

const TOAST_MS = 4000;
const MARGIN = 6; // px, round a dialog that stands beside something

let toastTimer;

export function toast(text) {
  const node = put(byId("toast"), text);
  node.hidePopover(); // Shown afresh, it lies above any open dialog.
  node.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.hidePopover(), TOAST_MS);
}

export const report = (error) => toast(error.message);

// For whatever commits the person: the second half of a double click does not, and says so.
export function once(commit) {
  return (...given) => (isRepeatedPress() ? toast(t("doubled")) : commit(...given));
}

export function dialog(...children) {
  const box = put(byId("dialog"), children);
  box.className = "";
  box.style.inset = "";
  if (!box.open) box.showModal();
  box.querySelector("[autofocus], .primary")?.focus();
  return box;
}

// It opens under the anchor, or else over it, and leaves the rest of the page in sight.
export function dialogBeside(anchor, ...children) {
  const box = dialog(children);
  box.className = "beside";
  const { width, height } = box.getBoundingClientRect();
  const place = anchor.getBoundingClientRect();
  const room = document.documentElement;
  const fitsUnder = place.bottom + height + 2 * MARGIN <= room.clientHeight;
  const top = fitsUnder ? place.bottom + MARGIN : Math.max(place.top - height - MARGIN, MARGIN);
  const centred = place.left + place.width / 2 - width / 2;
  const left = clamp(centred, MARGIN, room.clientWidth - width - MARGIN);
  box.style.inset = `${top}px auto auto ${left}px`;
}

export const closeDialog = () => byId("dialog").close();

export function confirmFirst(question, label, goOn) {
  function accept() {
    closeDialog();
    goOn();
  }
  dialog(
    h("p", { class: "question" }, question),
    buttons(
      button("cancel", t("cancel"), closeDialog, { class: "primary" }),
      button("confirm", label, once(accept)),
    ),
  );
}

// The right button opens a dialog on the board, and its menu would come up over that.
byId("dialog").addEventListener("contextmenu", (event) => {
  if (event.target.closest("dialog.beside")) event.preventDefault();
});

// A click on the backdrop comes to the dialog itself.
byId("dialog").addEventListener("click", (event) => {
  const isOutside = event.target.matches("dialog.beside");
  if (isOutside && !isRepeatedPress()) closeDialog();
});
