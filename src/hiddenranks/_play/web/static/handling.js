// Handling the board as a thing on a table: zooming it, sliding it about, and dragging pieces.
import { button, clamp, h } from "./dom.js";
import { t } from "./words.js";

const LARGEST_POST = 100; // px. A board zooms in until its posts are this wide, or four times.
const LEAST_REACH = 4;
const STEP = 1.5;
const ZOOM_KEYS = { "+": STEP, "=": STEP, "-": 1 / STEP };
const SLOP = 8; // px, that a press may move and still be a click

function middleOf(node) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2 };
}

function pinchOf([a, b]) {
  const spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  return {
    x: (a.clientX + b.clientX) / 2,
    y: (a.clientY + b.clientY) / 2,
    spread: Math.max(spread, 1),
  };
}

// It gives the scrolling window round `frame` as `port`, and the buttons and keys that zoom.
export function zoomable(frame) {
  const port = h("div", { class: "port" }, frame);
  let zoom = 1;
  let pinch = null;

  // What is at the given point of the screen stays there.
  function zoomBy(factor, { x, y } = middleOf(port)) {
    const before = frame.getBoundingClientRect();
    const postWidth = frame.querySelector(".post").offsetWidth / zoom;
    zoom = clamp(zoom * factor, 1, Math.max(LARGEST_POST / postWidth, LEAST_REACH));
    frame.style.setProperty("--zoom", zoom);
    const after = frame.getBoundingClientRect();
    const growth = after.width / before.width;
    port.scrollBy(
      after.left + growth * (x - before.left) - x,
      after.top + growth * (y - before.top) - y,
    );
  }

  function onWheel(event) {
    if (!event.ctrlKey) return; // A pinch on a touchpad comes with it.
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / 300), event);
  }

  function onTouch(event) {
    const before = event.type === "touchmove" ? pinch : null;
    pinch = event.touches.length === 2 ? pinchOf(event.touches) : null;
    if (pinch && event.cancelable) event.preventDefault();
    if (!pinch || !before) return;
    zoomBy(pinch.spread / before.spread, before);
    port.scrollBy(before.x - pinch.x, before.y - pinch.y);
  }

  port.addEventListener("wheel", onWheel, { passive: false });
  port.addEventListener("touchstart", onTouch, { passive: false });
  port.addEventListener("touchmove", onTouch, { passive: false });

  const buttons = [
    button("zoomIn", "+", () => zoomBy(STEP)),
    button("zoomOut", "−", () => zoomBy(1 / STEP)),
  ];
  function translate() {
    for (const each of buttons) {
      each.title = t(each.dataset.key);
      each.ariaLabel = each.title;
    }
  }
  function key(event) {
    if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
  }
  return { port, buttons, translate, key };
}

// A drag from a movable piece calls `lift`, perhaps `drop`, and then `lift(null)`. From anywhere
// else it slides the board.
export function draggable(port, lift, drop) {
  let press = null; // its place, and the post of the piece that it holds
  let hasMoved = false;
  const postAt = (node) => node?.closest("[data-post]");

  function begin(event) {
    if (!event.isPrimary) return end(event); // A second finger makes it a pinch.
    const from = postAt(event.target)?.closest(".movable");
    press = event.button === 0 ? { from, x: event.clientX, y: event.clientY } : null;
    hasMoved = false;
  }

  function follow(event) {
    if (!press || !event.buttons) return;
    const across = event.clientX - press.x;
    const down = event.clientY - press.y;
    if (!hasMoved) {
      if (Math.hypot(across, down) < SLOP) return;
      hasMoved = true;
      port.setPointerCapture(event.pointerId);
      if (press.from) lift(Number(press.from.dataset.post));
    }
    if (press.from) {
      press.from.firstChild?.style.setProperty("translate", `${across}px ${down}px`);
    } else {
      port.scrollBy(-across, -down);
      press = { x: event.clientX, y: event.clientY };
    }
  }

  function end(event) {
    const from = press?.from;
    press = null;
    if (!hasMoved || !from) return;
    from.firstChild?.style.removeProperty("translate");
    const to = postAt(document.elementFromPoint(event.clientX, event.clientY));
    if (event.type === "pointerup" && to && to !== from) drop(Number(to.dataset.post));
    lift(null);
  }

  // Or a quick drag would count as a flick, and the next tap would only stop that.
  function preventFlick(event) {
    if (press?.from && event.cancelable) event.preventDefault();
  }

  function preventClick(event) {
    if (hasMoved && event.detail) event.stopPropagation();
  }

  port.addEventListener("pointerdown", begin);
  port.addEventListener("pointermove", follow);
  port.addEventListener("pointerup", end);
  port.addEventListener("pointercancel", end);
  port.addEventListener("touchmove", preventFlick, { passive: false });
  port.addEventListener("click", preventClick, { capture: true });
}
