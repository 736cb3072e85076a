// The schema of a data object, and its first rows.

import { get, path } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { count } from "../core/format.js";
import { href } from "../core/router.js";
import { card, empty, failure, loaded, loading, muted, rowLink } from "../parts/basics.js";
import { icon } from "../parts/icons.js";
import { table } from "../parts/table.js";

const NUMERIC = /^(tinyint|smallint|int|bigint|float|double|decimal\(.*\))$/;

export function maskedChip() {
  return h("span.chip.warn", { title: "Its values are masked" }, icon("lock"), "sensitive");
}

/** Gives a function that reads rows, and shows what `render` makes of them. */
function reading(signal, element, route, render) {
  return async function read() {
    patch(element, card(null, loading("Reading from the source…")));
    try {
      patch(element, render(await get(route, signal)));
    } catch (error) {
      patch(element, failure(error), h("div.pager", h("button", { onclick: read }, "Try again")));
    }
  };
}

function schemaTable(sheet, columns) {
  const isAmong = (names, column) => names.some((name) => name.toLowerCase() === column.name.toLowerCase());
  const notes = (column) => [
    isAmong(sheet.primaryKey, column) && h("span.chip", "primary key"),
    isAmong(sheet.partitions, column) && h("span.chip", "partition"),
    column.masked && maskedChip(),
  ];
  const layout = [
    [
      "Column",
      (column) => rowLink(href.object(sheet.item.id, { tab: "lineage", column: column.name }), column.name),
    ],
    ["Type", (column) => (column.type ? h("code.wrap", column.type) : muted("not known"))],
    ["", notes, "grow"],
  ];
  return card(null, table(layout, columns));
}

export function schemaTab(signal, sheet) {
  const { id } = sheet.item;
  const build = ({ columns, isOpen, isGuessed }) => {
    const element = h("div.stack");
    const read = reading(signal, element, path`objects/${id}/preview?limit=1`, (rows) =>
      schemaTable(sheet, rows.columns),
    );
    const button = h("button", { onclick: read }, "Read them from the source");
    const doubt =
      (isOpen && "There may be more columns.") ||
      (isGuessed && "The types may be others.") ||
      "These are the columns that the config tells.";
    const unknown = empty(
      "The config does not tell its columns",
      "Declare a schema, or run ",
      h("code", "sdl schemas export"),
      ".",
      button,
    );
    patch(
      element,
      columns.length
        ? [schemaTable(sheet, columns), h("div.toolbar", h("span.muted.note", doubt), button)]
        : card(null, unknown),
    );
    return element;
  };
  return loaded(signal, path`objects/${id}/columns`, build, "Following the columns…");
}

function rowsTable({ columns, rows, hasMore }) {
  const cell = (column, value) =>
    value === null
      ? h("span.null", "null")
      : h("span.cell", { class: column.masked && "muted", title: value.length > 40 && value }, value);
  const layout = columns.map((column, at) => [
    [
      h("div.inline", column.masked && icon("lock"), column.name),
      h("small.cell", { title: column.type }, column.type),
    ],
    (row) => cell(column, row[at]),
    NUMERIC.test(column.type) && !column.masked && "number",
  ]);
  const masked = columns.filter((column) => column.masked).length;
  const summary = `${hasMore ? "The first " : ""}${count(rows.length, "row")}${masked ? `, with ${count(masked, "sensitive column")} masked` : ""}`;
  return [h("section.card.grid", { tabindex: 0, "aria-label": "Rows" }, table(layout, rows)), muted(summary)];
}

export function previewTab(signal, id, isChosen) {
  const element = h("div.stack");
  const read = reading(signal, element, path`objects/${id}/preview`, rowsTable);
  // A link from elsewhere must not make the service open a connection, so only a click in this page does.
  if (isChosen) read();
  else
    patch(
      element,
      card(
        null,
        empty(
          "A preview reads from the source",
          h("button.primary", { onclick: read }, "Show the first rows"),
        ),
      ),
    );
  return element;
}
