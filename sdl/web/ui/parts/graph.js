// Draws a diagram that the service has laid out. It scrolls, zooms, and is walked with the arrow keys.

import { h, svg } from "../core/dom.js";
import { shortType, words } from "../core/format.js";
import { href } from "../core/router.js";
import { iconButton, toneOf } from "./basics.js";
import { PATHS } from "./icons.js";

const LEAST_READABLE_SCALE = 0.65;
const LEAST_HEIGHT = 130;
const ZOOM_STEP = 1.3;

function curve([first, ...points]) {
  let [x, y] = first;
  const steps = points.map(([toX, toY]) => {
    const step = `C${(x + toX) / 2} ${y} ${(x + toX) / 2} ${toY} ${toX} ${toY}`;
    [x, y] = [toX, toY];
    return step;
  });
  const back = x >= first[0] ? -5 : 5;
  return `M${first}${steps.join("")}m${back} -3.5L${x} ${y}l${back} 3.5`;
}

function nodeElement(box) {
  return svg(
    "g.node",
    {
      transform: `translate(${box.x} ${box.y})`,
      tabindex: -1,
      role: "button",
      "aria-label": box.label,
      class: box.isAction ? "action" : "object",
    },
    svg("rect", { width: box.width, height: box.height, rx: box.isAction ? 9 : 2 }),
    svg("text.name", { x: 12, y: 17 }, box.id),
    svg("text.type", { x: 12, y: 31 }, box.caption ?? shortType(box.type)),
    box.isAction && svg("path.sign", { transform: `translate(${box.width - 19} 22) scale(0.8)` }),
  );
}

export function openInCatalog(box) {
  location.hash = href.item(box);
}

function dragToScroll(view) {
  view.onpointermove = (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse" && event.target !== view)
      view.scrollBy(-event.movementX, -event.movementY);
  };
}

function neighbour(node, key, nodes) {
  const nearest = (others) =>
    others.toSorted((a, b) => Math.abs(a.box.y - node.box.y) - Math.abs(b.box.y - node.box.y))[0];
  const overlaps = ({ box }) => box.x < node.box.x + node.box.width && node.box.x < box.x + box.width;
  const side = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (side)
    return nearest(nodes.filter((other) => overlaps(other) && Math.sign(other.box.y - node.box.y) === side));
  return nearest({ ArrowLeft: node.before, ArrowRight: node.after }[key] ?? []);
}

/** `choose` gets the box that is clicked. `start` is the label to show first where not all fits. */
export function graph(signal, diagram, { choose = openInCatalog, start, mostHeight = 0.6 } = {}) {
  const nodes = diagram.boxes.map((box) => ({
    box,
    element: nodeElement(box),
    before: [],
    after: [],
    arrows: [],
  }));
  const byLabel = new Map(nodes.map((node) => [node.box.label, node]));
  const byElement = new Map(nodes.map((node) => [node.element, node]));
  const arrows = diagram.arrows.map((arrow) => {
    const [source, target] = [byLabel.get(arrow.source), byLabel.get(arrow.target)];
    const element = svg("path.arrow", { d: curve(arrow.points), class: arrow.kind });
    source.after.push(target);
    target.before.push(source);
    for (const end of [source, target]) end.arrows.push(element);
    return element;
  });
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${diagram.width} ${diagram.height}` },
    arrows,
    nodes.map((node) => node.element),
  );
  const view = h("div.view", { role: "group", "aria-label": "Graph", tabindex: -1 }, picture);
  let [scale, selected, tabStop] = [1, null, null];

  const fitting = () =>
    Math.min(1, (view.clientWidth - 2) / diagram.width, (innerHeight * mostHeight - 2) / diagram.height);
  function zoom(wanted, x = view.clientWidth / 2, y = view.clientHeight / 2) {
    const before = scale;
    const [left, top] = [view.scrollLeft + x, view.scrollTop + y];
    scale = Math.min(2, Math.max(fitting(), wanted));
    picture.style.width = `${diagram.width * scale}px`;
    picture.style.height = `${diagram.height * scale}px`;
    picture.classList.toggle("distant", scale < 0.3);
    view.scrollTo((left * scale) / before - x, (top * scale) / before - y);
  }
  function enterAt(node) {
    tabStop?.element.setAttribute("tabindex", -1);
    (tabStop = node)?.element.setAttribute("tabindex", 0);
  }
  function reveal({ box }) {
    const [x, y] = [(box.x + box.width / 2) * scale, (box.y + box.height / 2) * scale];
    const isInView =
      Math.abs(x - view.scrollLeft - view.clientWidth / 2) < (view.clientWidth - box.width * scale) / 2 &&
      Math.abs(y - view.scrollTop - view.clientHeight / 2) < (view.clientHeight - box.height) / 2;
    if (!isInView) view.scrollTo(x - view.clientWidth / 2, y - view.clientHeight / 2);
  }
  function select(label) {
    const mark = (isOn) =>
      selected &&
      [selected.element, ...selected.arrows].forEach((part) => part.classList.toggle("selected", isOn));
    mark(false);
    selected = byLabel.get(label);
    mark(true);
    if (selected) (enterAt(selected), reveal(selected));
  }
  function setState(label, state) {
    const node = byLabel.get(label);
    if (!node || node.state === state) return;
    node.state = state;
    node.element.dataset.tone = toneOf(state);
    node.element.ariaLabel = `${label}: ${words(state)}`;
    node.element.lastChild.setAttribute("d", PATHS[toneOf(state)]);
  }

  const zooms = { "+": () => zoom(scale * ZOOM_STEP), "-": () => zoom(scale / ZOOM_STEP), 0: () => zoom(0) };
  view.onclick = (event) => {
    const node = byElement.get(event.target.closest(".node"));
    if (node) choose(node.box);
  };
  view.onkeydown = (event) => {
    const node = byElement.get(event.target);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (zooms[event.key]) zooms[event.key]();
    else if (node && ["Enter", " "].includes(event.key)) choose(node.box);
    else if (node && event.key.startsWith("Arrow")) {
      enterAt(neighbour(node, event.key, nodes) ?? node);
      tabStop.element.focus();
    } else return;
    event.preventDefault();
  };
  view.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = view.getBoundingClientRect();
    zoom(scale * Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
  };
  dragToScroll(view);
  enterAt(byLabel.get(start) ?? nodes[0]);

  // Its width is known only once it is in the page, and changes when a panel opens.
  let width = 0;
  const observer = new ResizeObserver(() =>
    requestAnimationFrame(() => {
      if (!view.offsetWidth || width === view.offsetWidth) return;
      width = view.offsetWidth;
      zoom(fitting() >= LEAST_READABLE_SCALE ? fitting() : 0.85);
      view.style.height = `${Math.max(LEAST_HEIGHT, Math.min(diagram.height * scale + 16, innerHeight * mostHeight))}px`;
      if (tabStop) reveal(tabStop);
    }),
  );
  observer.observe(view);
  signal.addEventListener("abort", () => observer.disconnect());
  const buttons = [
    iconButton("plus", "Zoom in", zooms["+"]),
    iconButton("minus", "Zoom out", zooms["-"]),
    iconButton("fit", "Show all", zooms[0]),
  ];
  return { element: h("div.graph", view, h("div.zoom", buttons)), select, setState };
}
