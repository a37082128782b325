// Building elements. Text only ever goes in as text nodes, so a name cannot become markup.

function setProperty(node, name, value) {
  if (name.startsWith("on")) {
    node.addEventListener(name.slice(2), value);
  } else if (name === "style") {
    for (const [property, setting] of Object.entries(value)) {
      node.style.setProperty(property, setting);
    }
  } else if (name === "class") {
    node.setAttribute(name, classNames(value));
  } else {
    node.setAttribute(name, value === true ? "" : value);
  }
}

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    const isSet = value !== false && value !== null && value !== undefined;
    if (isSet) setProperty(node, name, value);
  }
  return put(node, children);
}

// Classes and children may be nested in lists, and those that are false are left out.
export const classNames = (names) => [names].flat().filter(Boolean).join(" ");

export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((each) => each || each === 0));
  return node;
}

export const h = (tag, properties = {}, ...children) =>
  fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const button = (key, label, onclick, more = {}) =>
  h("button", { type: "button", "data-key": key, onclick, ...more }, label);

export const buttons = (...children) => h("div", { class: "buttons" }, children);

export const byId = (id) => document.getElementById(id);
export const range = (count) => [...Array(count).keys()];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
export const prefersCalm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

// Redrawing replaces buttons. The keyboard stays on the same one, or goes where play goes on.
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (document.activeElement !== document.body) return;
  const same = key && document.querySelector(`[data-key="${CSS.escape(key)}"]:enabled`);
  const next = document.querySelector("[data-next]:enabled");
  (same || next)?.focus({ preventScroll: true });
}

// The person's preferences. Where storage is switched off, they last until a reload.
export const remembered = {
  get(key) {
    try {
      return localStorage.getItem(key);
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(key, value);
    } catch {}
  },
};
