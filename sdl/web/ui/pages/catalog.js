// Finds data objects and actions, and draws the whole pipeline.

import { watch } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { count, shortType } from "../core/format.js";
import { href, query, setTitle } from "../core/router.js";
import {
  card,
  empty,
  firstLine,
  heading,
  link,
  loaded,
  loading,
  muted,
  rowLink,
  watchIn,
} from "../parts/basics.js";
import { choice, firstOrAll, searchField, tabs } from "../parts/controls.js";
import { graph } from "../parts/graph.js";
import { icon } from "../parts/icons.js";
import { table } from "../parts/table.js";

const LOOKING = "; looking through the columns…";
const ORDER = new Intl.Collator("en", { numeric: true });
const KINDS = [
  ["", "Objects and actions"],
  ["objects", "Data objects"],
  ["actions", "Actions"],
];

export function tags(item) {
  return item.tags?.map((tag) =>
    h("a.chip", { href: `#/catalog?${new URLSearchParams({ text: tag })}` }, tag),
  );
}

function columnLinks({ id, columns }) {
  const shown = columns
    .slice(0, 5)
    .map((column) => link(href.object(id, { tab: "lineage", column }), h("code", column)));
  return columns.length > 0 && h("small.list", "Columns:", shown, columns.length > 5 && "…");
}

const COLUMNS = [
  ["Name", (item) => rowLink(href.item(item), icon(item.isAction ? "action" : "object"), item.id)],
  ["Type", (item) => muted(shortType(item.type))],
  ["Layer or feed", (item) => item.group, "wide-only"],
  ["Description", (item) => [firstLine(item.description ?? item.name), columnLinks(item)], "grow wide-only"],
  ["Tags", tags, "wide-only"],
];

/** Each word must be somewhere in an item. Those with the words in their ID come first. */
function search(items, columnNames, text) {
  const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
  const found = items.flatMap((item) => {
    const id = item.id.toLowerCase();
    const about = [id, item.type, item.name, item.description, item.group, item.subjectArea, item.tags]
      .join(" ")
      .toLowerCase();
    const names = (terms.length && !item.isAction && columnNames.get(item.id)) || [];
    const columns = names.filter((name) => terms.some((term) => name.toLowerCase().includes(term)));
    const all = `${about} ${columns.join(" ").toLowerCase()}`;
    const rank = terms.filter((term) => id.includes(term)).length + terms.includes(id);
    return terms.every((term) => all.includes(term)) ? [{ ...item, columns, rank }] : [];
  });
  return found.sort((a, b) => b.rank - a.rank);
}

function listTab(signal) {
  const [body, note] = [h("div", loading()), h("span.muted.note")];
  const listed = firstOrAll(show);
  let [items, columnNames, columnsNote] = [null, new Map(), null];
  function readColumns() {
    const done = (text) => {
      columnsNote = text;
      show();
    };
    const adopt = (names) => {
      columnNames = new Map(Object.entries(names));
      done("");
    };
    columnsNote = LOOKING;
    watch(signal, "catalog/columns", adopt, () => done("; columns could not be searched"));
  }
  function show() {
    const { text = "", kind } = query();
    if (!items) return;
    if (text && columnsNote === null) readColumns();
    const found = search(
      items.filter((item) => !kind || item.isAction === (kind === "actions")),
      columnNames,
      text,
    );
    const actions = found.filter((item) => item.isAction).length;
    const nothing =
      columnsNote === LOOKING
        ? loading("Looking through the columns…")
        : empty("Nothing matches", "The search looks at IDs, types, descriptions, tags and known columns.");
    patch(note, `${count(found.length - actions, "data object")}, ${count(actions, "action")}`, columnsNote);
    const render = (shown) => table(COLUMNS, shown, href.item);
    patch(body, listed(found, render, nothing));
  }
  const update = (answer) => {
    items = answer.sort((a, b) => a.isAction - b.isAction || ORDER.compare(a.id, b.id));
    show();
    return 15_000; // The config may change.
  };
  watchIn(body, signal, "catalog", update);
  return [
    h(
      "div.toolbar",
      searchField("text", "Search names, descriptions, columns", show),
      choice("kind", "Kind", KINDS, show),
      note,
    ),
    body,
  ];
}

function graphTab(signal) {
  return loaded(signal, "catalog/graph", (diagram) => {
    if (!diagram.boxes.length) return card(null, empty("The config has no data objects"));
    const drawing = graph(signal, diagram, { mostHeight: 0.68 });
    const find = (text = "") => {
      const matching = text
        ? diagram.boxes.filter((box) => box.id.toLowerCase().includes(text.toLowerCase()))
        : [];
      drawing.select(matching.sort((a, b) => a.id.length - b.id.length)[0]?.label);
    };
    find(query().text);
    return [h("div.toolbar", searchField("text", "Find in the graph", find)), drawing.element];
  });
}

export function catalogPage(signal) {
  setTitle("Catalog");
  return h("div.stack", heading({ title: "Catalog" }), tabs(signal, { List: listTab, Graph: graphTab }));
}
