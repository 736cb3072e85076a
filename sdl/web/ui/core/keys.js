// Shortcuts that work on every page.

import { openDialog } from "../parts/dialog.js";
import { facts } from "../parts/basics.js";
import { h } from "./dom.js";
import { switchTheme } from "./theme.js";

const SECTIONS = { r: "#/runs", j: "#/jobs", c: "#/catalog" };
const HELP = [
  ["g r", "Go to the runs"],
  ["g j", "Go to the jobs"],
  ["g c", "Go to the catalog"],
  ["/", "Search"],
  ["j k", "Next and previous row"],
  ["← → ↑ ↓", "Move among tabs, and along a graph"],
  ["+ - 0", "Zoom a graph in, out, and to fit"],
  ["Esc", "Close a panel, or leave a field"],
  ["t", "Light or dark"],
];

export function showHelp() {
  const rows = HELP.map(([keys, what]) => [keys.split(" ").map((key) => h("kbd", key)), what]);
  openDialog({ title: "Keyboard", body: facts(rows) });
}

function moveAmongRows(by) {
  const rows = [...document.querySelectorAll("main .row-link")];
  const at = rows.indexOf(document.activeElement.closest("tr, .lane")?.querySelector(".row-link"));
  rows[at < 0 ? 0 : at + by]?.focus();
}

function search() {
  const field = document.querySelector("main input[type=search]");
  if (field) return field.select();
  location.hash = SECTIONS.c;
  addEventListener("hashchange", search, { once: true });
}

const COMMANDS = {
  "/": search,
  "?": showHelp,
  j: () => moveAmongRows(1),
  k: () => moveAmongRows(-1),
  t: switchTheme,
  Escape: () => document.querySelector(".panel .close")?.click(),
};

export function listenToKeys() {
  let previous;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target.matches("input:not([type=checkbox]), select")) {
      if (key === "Escape") target.blur();
      if (key === "ArrowDown" && target.type === "search") moveAmongRows(1);
      return;
    }
    if (previous === "g" && SECTIONS[key]) location.hash = SECTIONS[key];
    else if (COMMANDS[key]) {
      event.preventDefault();
      COMMANDS[key]();
    }
    previous = key;
  });
}
