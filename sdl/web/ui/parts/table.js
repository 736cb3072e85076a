// A table whose rows lead somewhere.

import { h } from "../core/dom.js";

function followRow(event) {
  if (event.target.closest("a, button, input, label") || !getSelection().isCollapsed) return;
  event.target.closest("tr")?.querySelector(".row-link")?.click();
}

/**
 * Each column is [title, cell, classes]. The classes are "number", "grow" for the one that takes the room
 * that is left, and "wide-only" for those that a narrow window does without.
 */
export function table(columns, rows, keyOf) {
  const head = columns.map(([title, , classes]) => h("th", { scope: "col", class: classes }, title));
  const cells = (row) => columns.map(([, cell, classes]) => h("td", { class: classes }, cell(row)));
  const body = rows.map((row) => h("tr", { "data-key": keyOf?.(row) }, cells(row)));
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", { onclick: followRow }, body)));
}
