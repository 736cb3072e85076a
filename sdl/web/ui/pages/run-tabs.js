// A run's graph and timeline, and its metrics.

import { path, queryString } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { query } from "../core/router.js";
import { repeatsRows, runTrends } from "../parts/trends.js";
import { empty, live, loaded, muted, statusIcon } from "../parts/basics.js";
import { choice, firstOrAll, searchField, stateChoice } from "../parts/controls.js";
import { graph, openInCatalog } from "../parts/graph.js";
import { table } from "../parts/table.js";
import { secondsOf, timeline } from "../parts/timeline.js";

const FEW_ACTIONS = 15;
const STATES = ["FAILED", "RUNNING", "SUCCEEDED", "SKIPPED", "CANCELLED", "PENDING"];
const ORDERS = [
  ["", "In order of start"],
  ["slowest", "Slowest first"],
];

/** A list of the actions, with filters once they are many. */
function actionList(signal, state, render) {
  const body = h("div");
  const listed = firstOrAll(show);
  function show() {
    const { name = "", state: wanted, order } = query();
    const start = (action) => (action.startedAt ? Date.parse(action.startedAt) : Number.MAX_SAFE_INTEGER);
    const rank = order ? (action) => -secondsOf(action, state.details) : start;
    const actions = state.details.actions
      .filter(
        (action) =>
          action.id.toLowerCase().includes(name.toLowerCase()) && (!wanted || action.status === wanted),
      )
      .sort((a, b) => rank(a) - rank(b));
    patch(body, listed(actions, render, empty("No action matches")));
  }
  state.follow(signal, show);
  const filters = [
    searchField("name", "Filter actions", show),
    stateChoice("state", STATES, show),
    choice("order", "Order", ORDERS, show),
  ];
  return h("div.stack", state.details.actions.length > FEW_ACTIONS && h("div.toolbar", filters), body);
}

function runGraph(signal, state, diagram) {
  const { actions } = state.details;
  const telling = ["FAILED", "KILLED", "RUNNING"]
    .map((status) => actions.find((action) => action.status === status))
    .find(Boolean);
  const choose = (box) => (box.isAction ? state.select(box.id) : openInCatalog(box));
  const drawing = graph(signal, diagram, {
    choose,
    start: telling && `Action~${telling.id}`,
    mostHeight: 0.45,
  });
  let selected;
  state.follow(signal, () => {
    for (const action of state.details.actions) drawing.setState(`Action~${action.id}`, action.status);
    if (selected !== state.selected) drawing.select(`Action~${(selected = state.selected)}`);
  });
  return drawing.element;
}

export function overviewTab(signal, state) {
  return [
    loaded(
      signal,
      path`runs/${state.details.run.key}/graph`,
      (diagram) => diagram.boxes.length > 0 && runGraph(signal, state, diagram),
    ),
    actionList(signal, state, (actions) => timeline(state.details, actions, state.selected, state.select)),
  ];
}

export function metricsTab(signal, state) {
  const { key, application } = state.details.run;
  const metrics = (action) =>
    Object.entries(action.metrics ?? {})
      .filter(([name]) => !repeatsRows(action, name))
      .slice(0, 8)
      .map(([name, value]) => h("span", muted(name), " ", number(value) || "null"));
  const columns = [
    [
      "Action",
      (action) =>
        h(
          "button.row-link.plain",
          { onclick: () => state.select(action.id) },
          statusIcon(action.status),
          action.id,
        ),
    ],
    ["Time", (action) => duration(secondsOf(action, state.details)), "number"],
    ["Rows", (action) => number(action.rowCount), "number"],
    ["Metrics", (action) => h("span.list", metrics(action)), "grow wide-only"],
  ];
  const upToThisRun = `runs${queryString({ application, before: `${key}~`, limit: 30 })}`;
  return [
    live(
      signal,
      upToThisRun,
      (page) => runTrends(page.runs, key),
      (page) => (page.unread && !page.older ? 100 : page.runs[0]?.status === "RUNNING" && 2000),
    ),
    actionList(signal, state, (actions) => table(columns, actions, (action) => action.id)),
  ];
}
