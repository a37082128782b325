// Gives a line for each control or text on the page that is cut off, or is under something else.
//
// Scrolling to a thing is allowed, but not sideways for the page as a whole.
() => {
  const SLACK = 1.5; // px
  const CONTROLS = "button, select, input, summary, a";
  const page = document.documentElement;
  const root = document.querySelector("dialog[open]") ?? document.body;
  const faults = [];

  const nameOf = (node) =>
    `${node.tagName} ${node.dataset.key ?? node.dataset.post ?? node.id} ${node.textContent.slice(0, 30)}`;
  const isShown = (node) => node.checkVisibility({ visibilityProperty: true });
  const scrolls = (overflow) => overflow === "auto" || overflow === "scroll";
  const spillsSideways = (box, room) => box.left < room.left - SLACK || box.right > room.right + SLACK;
  const spillsUpOrDown = (box, room) => box.top < room.top - SLACK || box.bottom > room.bottom + SLACK;

  // Whether this box, which is inside `node`, leaves anything that is drawn round it.
  function spills(box, node) {
    for (let outer = node; outer !== document.body; outer = outer.parentElement) {
      const style = getComputedStyle(outer);
      const room = outer.getBoundingClientRect();
      if (outer.matches(".port")) return false; // The board is there to be panned.
      if (scrolls(style.overflowY)) return spillsSideways(box, room) || spills(room, outer.parentElement);
      const isPainted = style.backgroundImage !== "none" || style.backgroundColor !== "rgba(0, 0, 0, 0)";
      const encloses = (isPainted || style.overflow !== "visible") && style.display !== "inline";
      // A line's box is taller than its letters, so only its middle must be inside.
      const middle = (box.top + box.bottom) / 2;
      if (encloses && (spillsSideways(box, room) || spillsUpOrDown({ top: middle, bottom: middle }, room))) {
        return true;
      }
    }
    return spillsSideways(box, { left: 0, right: page.clientWidth });
  }

  function isCovered(control) {
    control.scrollIntoView({ block: "center", inline: "center" });
    const { left, top, right, bottom, width, height } = control.getBoundingClientRect();
    const inset = Math.min(width / 4, height / 4, 6);
    const [x, y] = [left + width / 2, top + height / 2];
    const edges = [
      [left + inset, y],
      [right - inset, y],
      [x, top + inset],
      [x, bottom - inset],
    ];
    // The cards in a row overlap like those in a hand, and show their left edges.
    const points = control.closest(".fan") ? edges.slice(0, 1) : edges;
    return points.some((point) => !control.contains(document.elementFromPoint(...point)));
  }

  function hidesItsChoice(menu) {
    const pen = document.createElement("canvas").getContext("2d");
    const style = getComputedStyle(menu);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    const room = menu.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    return pen.measureText(menu.selectedOptions[0].text).width > room;
  }

  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");

  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode.parentElement;
    if (!texts.currentNode.data.trim() || !isShown(node) || node.closest("svg, .emblem")) continue;
    const extent = document.createRange();
    extent.selectNode(texts.currentNode);
    const lines = [...extent.getClientRects()];
    if (lines.some((line) => spills(line, node))) faults.push(`cut off: ${nameOf(node)}`);
  }

  for (const control of [...root.querySelectorAll(CONTROLS)].filter(isShown)) {
    if (spills(control.getBoundingClientRect(), control.parentElement)) {
      faults.push(`out of its panel: ${nameOf(control)}`);
    } else if (isCovered(control)) {
      faults.push(`covered: ${nameOf(control)}`);
    } else if (control.matches("select") && hidesItsChoice(control)) {
      faults.push(`too narrow: ${nameOf(control)}`);
    }
  }
  scrollTo(0, 0);
  return faults;
}
