// One gesture is one decision. The second half of a double click, or of Enter pressed twice, must not
// press whatever the first half has put in its place.
const WINDOW = 600; // ms
const SLOP = { mouse: 8, pen: 16, touch: 32 }; // px
const PRESSES = ["Enter", " "];

let latest = null, spent = null, swallowing = false;

export const spend = () => (spent = latest && performance.now() - latest.at < WINDOW ? latest : spent);

const near = (event) => Math.hypot(event.clientX - spent.x, event.clientY - spent.y) < (SLOP[event.pointerType] ?? 8);

function repeats(gesture, alike) {
  const again = spent && alike() && gesture.at - spent.at < WINDOW;
  [latest, spent] = [gesture, again ? gesture : null];
  return again;
}

function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const listen = (name, handle) => addEventListener(name, handle, { capture: true });
listen("pointerdown", (event) => {
  swallowing = repeats({ at: performance.now(), x: event.clientX, y: event.clientY }, () => near(event));
  if (swallowing) stop(event);
});
listen("pointerup", (event) => (latest = { at: performance.now(), x: event.clientX, y: event.clientY }));
listen("pointermove", (event) => {
  if (spent?.x !== undefined && !near(event)) spent = null;
});
listen("click", (event) => swallowing && event.detail && stop(event));
listen("keydown", (event) => {
  const press = PRESSES.includes(event.key);
  if (repeats({ at: performance.now() }, () => press && spent.x === undefined) || (press && event.repeat)) stop(event);
});
