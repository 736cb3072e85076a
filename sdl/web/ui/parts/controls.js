// Tabs, filters and paging, whose choices are kept in the address.

import { turns } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { number, words } from "../core/format.js";
import { query, setQuery } from "../core/router.js";
import { card } from "./basics.js";

const FIRST_ROWS = 200;

/** `panels` maps each name to a function that gives its content, from a signal and whether a click has opened it. */
export function tabs(signal, panels) {
  const names = Object.keys(panels);
  const panel = h("div.stack", { role: "tabpanel" });
  const nextTurn = turns(signal);
  const open = (name, isChosen) => {
    buttons.forEach((button, at) => {
      button.ariaSelected = names[at] === name;
      button.tabIndex = names[at] === name ? 0 : -1;
    });
    panel.ariaLabel = name;
    panel.replaceChildren(...[panels[name](nextTurn(), isChosen)].flat());
  };
  const choose = (name) => {
    setQuery({ tab: name === names[0] ? null : name.toLowerCase(), before: null });
    open(name, true);
  };
  const onkeydown = (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (by) buttons.at((buttons.indexOf(event.target) + by) % buttons.length).focus();
  };
  const buttons = names.map((name) =>
    h("button", { role: "tab", onclick: () => choose(name), onkeydown }, name),
  );
  open(names.find((name) => name.toLowerCase() === query().tab) ?? names[0]);
  return h("div.stack", h("div.tabs", { role: "tablist" }, buttons), panel);
}

/** Any change of a filter starts again at the first page. */
function noting(name, changed) {
  return (event) => {
    setQuery({ [name]: event.target.value, before: null });
    changed(event.target.value);
  };
}

export function searchField(name, label, changed) {
  const properties = { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" };
  return h("input", { ...properties, value: query()[name], oninput: noting(name, changed) });
}

export function dateField(name, label, changed) {
  return h(
    "label.inline",
    label,
    h("input", { type: "date", value: query()[name], onchange: noting(name, changed) }),
  );
}

/** Pairs of a value and its text. */
function options(name, choices) {
  return choices.map(([value, text]) =>
    h("option", { value, selected: value === (query()[name] ?? ""), "data-key": `=${value}` }, text),
  );
}

export function choice(name, label, choices, changed) {
  return h("select", { "aria-label": label, onchange: noting(name, changed) }, options(name, choices));
}

export function stateChoice(name, states, changed) {
  const choices = states.map((state) => [state, words(state)]);
  return choice(name, words(name), [["", `Any ${name}`], ...choices], changed);
}

/** Fills a `choice` once its values are known. `none` is the text for no value. The one in the address stays. */
export function offer(select, name, none, values) {
  const offered = new Set([...values, query()[name]].filter(Boolean));
  patch(select, options(name, [["", none], ...[...offered].map((value) => [value, value])]));
}

/** Gives a function that renders only the first of many items, until the user asks for all. */
export function firstOrAll(changed) {
  let limit = FIRST_ROWS;
  const showAll = () => {
    limit = Infinity;
    changed();
  };
  return (items, render, nothing) => [
    card(null, items.length ? render(items.slice(0, limit)) : nothing),
    items.length > limit &&
      h("div.pager", h("button", { onclick: showAll }, `Show all ${number(items.length)}`)),
  ];
}

/** Pairs of a text and the `before` of that page, if there is one. */
export function pager(pages, changed) {
  const go = (before) => () => {
    setQuery({ before });
    changed();
    scrollTo(0, 0);
  };
  const buttons = pages.map(([text, before]) =>
    h("button", { disabled: before == null, onclick: go(before) }, text),
  );
  return pages.some(([, before]) => before != null) && h("nav.pager", { "aria-label": "Pages" }, buttons);
}
