// Building elements. Text only ever goes in as text nodes, so a name cannot become markup.

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (name === "class") node.setAttribute(name, [value].flat().filter(Boolean).join(" "));
    else node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

export const h = (tag, properties = {}, ...children) =>
  fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export function put(node, ...children) {
  node.replaceChildren(...children.flat(9).filter((each) => each || each === 0));
  return node;
}

export const button = (key, label, onclick, more = {}) =>
  h("button", { type: "button", "data-key": key, onclick, ...more }, label);

export const byId = (id) => document.getElementById(id);
export const range = (count) => [...Array(count).keys()];
export const calm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

// Redrawing replaces buttons. The keyboard stays on the same one, or goes where play goes on.
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (document.activeElement !== document.body) return;
  const same = key && document.querySelector(`[data-key="${CSS.escape(key)}"]:enabled`);
  (same || document.querySelector("[data-next]:enabled"))?.focus({ preventScroll: true });
}

let toastTimer;
export function toast(text) {
  put(byId("toast"), text).classList.add("shown");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").classList.remove("shown"), 5000);
}

export function dialog(...children) {
  const box = put(byId("dialog"), children);
  if (!box.open) box.showModal();
  box.querySelector(".primary")?.focus();
}

export const closeDialog = () => byId("dialog").close();

export const remembered = {
  get(key) {
    try {
      return localStorage.getItem(key);
    } catch {
      return null; // Storage is switched off; the address still holds the game.
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(key, value);
    } catch {}
  },
};
