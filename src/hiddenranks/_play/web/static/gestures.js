// What the page needs to know of a press: whether it repeats the last one, and when it is over.

const DOUBLE_MS = 250; // No one can see a new question and answer it as quickly as this.
const SLOP = { mouse: 6, pen: 12, touch: 20 }; // px
const LONGEST_PRESS_MS = 1000; // A menu that opens under the pointer keeps its release from us.
const TAP_DELAY_MS = 100; // from lifting a finger to its click
const RIGHT_BUTTON = 2;
const PRESS_KEYS = ["Enter", " "];

let last = null; // the latest press: its time, and its place unless it was a key
let isInSamePlace = false;
let isRepeated = false;
let release = Promise.resolve();
let endPress = () => {};

// Whether the press in hand is the second half of a double click, a double tap or a held key.
export const isRepeatedPress = () => isRepeated;

// A control that is redrawn between press and release loses its click, so redraws wait for this.
export const released = () => release;

export const isPressKey = (event) => PRESS_KEYS.includes(event.key);

export const isRightButton = (event) => event.button === RIGHT_BUTTON;

const isSoon = (event) => last !== null && event.timeStamp - last.at < DOUBLE_MS;

function isNear(event) {
  const distance = Math.hypot(event.clientX - last?.x, event.clientY - last?.y);
  return distance < (SLOP[event.pointerType] ?? SLOP.mouse);
}

const listen = (name, handle) => addEventListener(name, handle, { capture: true });

listen("pointerdown", (event) => {
  isInSamePlace = isNear(event);
  isRepeated = isInSamePlace && isSoon(event);
  last = { at: event.timeStamp, x: event.clientX, y: event.clientY };
  endPress();
  release = new Promise((done) => {
    endPress = done;
    setTimeout(done, LONGEST_PRESS_MS);
  });
});

listen("pointermove", (event) => {
  if (last?.x === undefined || isNear(event)) return;
  last = null;
  isInSamePlace = false;
  isRepeated = false;
});

listen("pointerup", () => setTimeout(endPress, TAP_DELAY_MS));
listen("pointercancel", () => endPress());

listen("click", (event) => {
  // The browser counts clicks at the speed that the person has set for a double click.
  if (isInSamePlace && event.detail === 2) isRepeated = true;
  setTimeout(endPress);
});

listen("keydown", (event) => {
  const isPress = isPressKey(event);
  const followsKey = last?.x === undefined && isSoon(event);
  isRepeated = isPress && (event.repeat || followsKey);
  last = isPress ? { at: event.timeStamp } : null;
});
