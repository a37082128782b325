// Handling the board as a thing on a table: zooming it, sliding it about, and dragging pieces.
import { button, h } from "./dom.js";
import { t } from "./words.js";

const MOST_ZOOM = 4, STEP = 1.5, SLOP = 8;

const middleOf = (box) => ({ x: box.left + box.width / 2, y: box.top + box.height / 2 });
const pinchOf = (a, b) => ({
  x: (a.clientX + b.clientX) / 2,
  y: (a.clientY + b.clientY) / 2,
  spread: Math.max(Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY), 1),
});

// Returns the scrolling window round `frame`, and the zoom buttons.
export function zoomable(frame) {
  const port = h("div", { class: "port" }, frame);
  let zoom = 1;
  function zoomBy(factor, { x, y } = middleOf(port.getBoundingClientRect())) {
    const before = frame.getBoundingClientRect();
    zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
    frame.style.setProperty("--zoom", zoom);
    const after = frame.getBoundingClientRect(), grown = after.width / before.width;
    port.scrollBy(after.left + grown * (x - before.left) - x, after.top + grown * (y - before.top) - y);
  }
  port.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return; // A pinch on a touchpad comes with it.
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 300), event);
  }, { passive: false });
  let pinch = null;
  function follow(event) {
    const before = event.type === "touchmove" && pinch;
    pinch = event.touches.length === 2 && pinchOf(...event.touches);
    if (pinch && event.cancelable) event.preventDefault();
    if (!pinch || !before) return;
    zoomBy(pinch.spread / before.spread, before);
    port.scrollBy(before.x - pinch.x, before.y - pinch.y);
  }
  for (const name of ["touchstart", "touchmove"]) port.addEventListener(name, follow, { passive: false });
  const zoomer = (name, sign, factor) => button(name, sign, () => zoomBy(factor));
  const buttons = [zoomer("zoomIn", "+", STEP), zoomer("zoomOut", "−", 1 / STEP)];
  const label = () => buttons.forEach((each) => (each.title = each.ariaLabel = t(each.dataset.key)));
  return { port, zoomBy, label, controls: h("div", { class: "zoom" }, buttons) };
}

// A drag from a movable piece calls `lift`, perhaps `drop`, and then `lift(null)`. From anywhere else it slides the board.
export function draggable(port, lift, drop) {
  let drag = null, dragged = false;
  const postAt = (node) => node?.closest?.("[data-post]");
  port.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary) return end(event); // A second finger makes it a pinch.
    const from = postAt(event.target)?.closest(".movable");
    [drag, dragged] = [event.button === 0 && { from, x: event.clientX, y: event.clientY }, false];
  });
  port.addEventListener("pointermove", (event) => {
    if (!drag || !event.buttons) return;
    const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
    if (!dragged && Math.hypot(x, y) < SLOP) return;
    if (!dragged) {
      port.setPointerCapture(event.pointerId);
      if (drag.from) lift(Number(drag.from.dataset.post));
    }
    dragged = true;
    if (drag.from) return drag.from.firstChild?.style.setProperty("translate", `${x}px ${y}px`);
    port.scrollBy(-x, -y);
    [drag.x, drag.y] = [event.clientX, event.clientY];
  });
  function end(event) {
    const from = drag?.from;
    drag = null;
    if (!dragged || !from) return;
    from.firstChild?.style.removeProperty("translate");
    const to = postAt(document.elementFromPoint(event.clientX, event.clientY));
    if (event.type === "pointerup" && to && to !== from) drop(Number(to.dataset.post));
    lift(null);
  }
  // Or a quick drag would count as a flick, and the next tap would only stop that.
  port.addEventListener("touchmove", (event) => drag?.from && event.cancelable && event.preventDefault(), { passive: false });
  port.addEventListener("pointerup", end);
  port.addEventListener("pointercancel", end);
  port.addEventListener("click", (event) => dragged && event.detail && event.stopPropagation(), { capture: true });
}
