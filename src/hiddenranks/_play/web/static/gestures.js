// One gesture is one decision. The second half of a double click, or of Enter pressed twice, is dropped
// if the first half decided something, or put another control in its place.
const WINDOW = 600; // ms
const SLOP = { mouse: 8, pen: 16, touch: 32 }; // px
const PRESSES = ["Enter", " "];

let last = null, down = null, swallowing = false;

export const spend = () => last && (last.spent = true);

// The press that is under way has done its job, so it is no click as well.
export const swallow = () => (swallowing = true);

const near = (event) => Math.hypot(event.clientX - last?.x, event.clientY - last?.y) < (SLOP[event.pointerType] ?? 8);

// By name, since a redraw replaces a button with its like.
function controlAt({ x, y }) {
  const node = x === undefined ? document.activeElement : document.elementFromPoint(x, y);
  const names = node?.closest("[data-key], [data-post]")?.dataset;
  return names?.key ?? names?.post;
}

function note(place, spent) {
  last = { ...place, spent, at: performance.now(), control: controlAt(place) };
}

const repeated = () => performance.now() - last.at < WINDOW && (last.spent || last.control !== controlAt(last));

function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const listen = (name, handle) => addEventListener(name, handle, { capture: true });
listen("pointerdown", (event) => {
  swallowing = near(event) && repeated();
  down = { x: event.clientX, y: event.clientY, control: controlAt(event), touch: event.pointerType === "touch" };
  if (swallowing) stop(event);
});
listen("pointerup", (event) => note({ x: event.clientX, y: event.clientY }, swallowing));
listen("pointermove", (event) => {
  if (last?.x !== undefined && !near(event)) last = null;
});
listen("click", (event) => {
  // A tap goes to whatever has come under the finger meanwhile.
  if (event.detail && (swallowing || (down?.touch && down.control !== controlAt(down)))) stop(event);
});
listen("keydown", (event) => {
  if (!PRESSES.includes(event.key)) return (last = null);
  const again = event.repeat || (last !== null && last.x === undefined && repeated());
  note({}, again);
  if (again) stop(event);
});
