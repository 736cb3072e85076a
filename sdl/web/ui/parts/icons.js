// Line icons on a grid of 16.

import { svg } from "../core/dom.js";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";
export const PATHS = {
  good: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  bad: `${RING}M6 6l4 4M10 6l-4 4`,
  warn: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.3v.1",
  busy: "M14 8A6 6 0 1 1 8 2",
  waiting: `${RING}M8 5v3.2l2 1.2`,
  stopped: `${RING}M3.9 12.1l8.2-8.2`,
  quiet: `${RING}M5.5 8h5`,
  play: "M5 3l8 5-8 5z",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  theme: `${RING}M8 2v12M8 5h5M8 8h6M8 11h5`,
  keyboard: "M1.5 4h13v8h-13zM4 6.7h.1M6.6 6.7h.1M9.3 6.7h.1M12 6.7h.1M5 9.5h6",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  object: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  action: "M9 1.8L3.5 9H8l-1 5.2L12.5 7H8z",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
