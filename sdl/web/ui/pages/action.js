// One action of the config, and how its last runs have gone.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { href, setTitle } from "../core/router.js";
import { actionTrends } from "../parts/trends.js";
import {
  card,
  empty,
  facts,
  firstLine,
  links,
  live,
  loaded,
  rowLink,
  status,
  when,
} from "../parts/basics.js";
import { tabs } from "../parts/controls.js";
import { table } from "../parts/table.js";
import { tableLineage } from "./lineage.js";
import { sheetHeading } from "./object.js";

const COLUMNS = [
  ["State", (run) => status(run.action.status)],
  ["Run", (run) => rowLink(href.run(run.key, { action: run.action.id }), run.application)],
  ["Started", (run) => when(run.action.startedAt ?? run.runStartedAt)],
  ["Time", (run) => duration(run.action.duration), "number"],
  ["Rows", (run) => number(run.action.rowCount), "number wide-only"],
  ["Message", (run) => firstLine(run.action.message), "grow wide-only"],
];

function pastRuns(runs) {
  if (!runs.length) return card(null, empty("No run has selected it yet"));
  return [
    h("div.trends", actionTrends(runs)),
    card(
      null,
      table(COLUMNS, runs, (run) => run.key),
    ),
  ];
}

export function actionPage(signal, id) {
  setTitle(id);
  return loaded(signal, path`actions/${id}`, (sheet) => [
    sheetHeading(sheet.item),
    facts(
      [
        ["Type", sheet.item.type],
        ["Feed", sheet.item.group],
        ["Reads", links(sheet.upstream, href.object)],
        ["Writes", links(sheet.downstream, href.object)],
        ["Defined at", sheet.definedAt && h("code", sheet.definedAt)],
      ],
      "strip",
    ),
    tabs(signal, {
      Runs: (signal) => live(signal, path`actions/${id}/runs`, pastRuns, () => 10_000),
      Lineage: (signal) => tableLineage(signal, sheet.item),
    }),
  ]);
}
