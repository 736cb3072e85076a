// Where a table or a column comes from, and what depends on it.

import { path, queryString, turns, watch } from "../core/api.js";
import { h } from "../core/dom.js";
import { href, query } from "../core/router.js";
import { card, link, loaded } from "../parts/basics.js";
import { choice, offer } from "../parts/controls.js";
import { graph } from "../parts/graph.js";
import { table } from "../parts/table.js";

const DEPTHS = [
  ["1", "Direct neighbours"],
  ["", "Up to 3 actions away"],
  ["1000000", "Everything"],
];
const WAYS = {
  assumed: "may be in there: the step cannot be followed",
  unknown: "may be in there: the columns are not known",
  condition: "chooses, matches or groups the rows",
};

function drawn(signal, diagram, label, choose) {
  const drawing = graph(signal, diagram, { choose, start: label });
  drawing.select(label);
  return drawing.element;
}

/** A title with a choice, and below it what `load` makes of the choice. */
function section(signal, title, choiceOf, load) {
  const [body, nextTurn] = [h("div"), turns(signal)];
  const reload = () => body.replaceChildren(load(nextTurn()) || "");
  reload();
  return h("div.stack", h("div.toolbar", h("h2.note", title), choiceOf(reload)), body);
}

export function tableLineage(signal, { id, isAction }) {
  const label = `${isAction ? "Action" : "DataObject"}~${id}`;
  const load = (signal) => {
    const steps = 2 * (query().depth ?? 3) + (isAction ? 1 : 0);
    return loaded(signal, `catalog/graph${queryString({ label, steps })}`, (diagram) =>
      drawn(signal, diagram, label),
    );
  };
  return section(signal, "Table lineage", (reload) => choice("depth", "Depth", DEPTHS, reload), load);
}

/** A label is `ID.COLUMN`, where `*` stands for the columns that are not known, or just an ID. */
function columnHref(label) {
  const [, id, column] = label.match(/^([^.]*)\.?(.*)$/s);
  return href.object(id, { tab: "lineage", column: column !== "*" && column });
}

function linksCard(title, links, nothing) {
  const end = (label) => link(columnHref(label), label);
  const columns = [
    ["From", (step) => end(step.source)],
    ["To", (step) => end(step.target)],
    ["By", (step) => step.action && link(href.action(step.action), step.action), "wide-only"],
    ["How", (step) => h("span.muted", { title: WAYS[step.how] }, step.how)],
  ];
  return card(title, links.length ? table(columns, links) : h("p.muted", nothing));
}

export function columnLineage(signal, id) {
  const load = (signal) => {
    const { column } = query();
    const build = ({ column: label, upstream, downstream, diagram }) => {
      for (const box of diagram.boxes) box.caption = box.type;
      return [
        diagram.boxes.some((box) => box.id === "*") &&
          h(
            "p.muted",
            "* stands for columns that the config does not tell. ",
            h("code", "sdl schemas export"),
            " makes those of the sources known.",
          ),
        diagram.arrows.length > 0 &&
          drawn(signal, diagram, label, (box) => (location.hash = columnHref(box.label))),
        h(
          "div.columns",
          linksCard("Comes from", upstream, "No action writes it."),
          linksCard("Goes into", downstream, "Nothing depends on it."),
        ),
      ];
    };
    return (
      column &&
      loaded(signal, path`objects/${id}/lineage` + queryString({ column }), build, "Following the column…")
    );
  };
  const chooser = (reload) => {
    const select = choice("column", "Column", [["", "Choose a column"]], reload);
    const fill = ({ columns }) => {
      const names = columns.map((column) => column.name);
      offer(select, "column", names.length ? "Choose a column" : "No column is known", names);
    };
    watch(signal, path`objects/${id}/columns`, fill);
    return select;
  };
  return section(signal, "Column lineage", chooser, load);
}
