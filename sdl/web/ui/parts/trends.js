// How the time, rows and metrics of runs and of their actions have developed.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { href } from "../core/router.js";
import { trend } from "./charts.js";

const MOST_METRICS = 12;
const SAME_AS_ROWS = ["count", "records_written", "rows_inserted"];

export function repeatsRows(action, name) {
  return SAME_AS_ROWS.includes(name) && action.metrics?.[name] === action.rowCount;
}

export function runTrends(runs, currentKey) {
  const points = (name) =>
    runs.map((run) => ({
      value: run[name],
      state: run.status,
      at: run.startedAt,
      href: href.listedRun(run),
      isCurrent: run.key === currentKey,
    }));
  const charts = [
    trend("Time of the run", points("duration"), duration),
    trend("Rows written", points("rowCount")),
  ];
  return charts.some(Boolean) && h("div.trends", charts);
}

export function actionTrends(allRuns, currentKey) {
  const runs = allRuns.filter(({ action }) => action.status !== "DONE_BEFORE");
  const points = (valueOf) =>
    runs.map(({ key, runStartedAt, action }) => ({
      value: valueOf(action),
      state: action.status,
      at: runStartedAt,
      href: href.run(key, { action: action.id }),
      isCurrent: key === currentKey,
    }));
  const names = new Set(runs.flatMap((run) => Object.keys(run.action.metrics ?? {})));
  const addsNothing = (name) =>
    SAME_AS_ROWS.includes(name) &&
    runs.every(({ action }) => action.rowCount == null || repeatsRows(action, name));
  const metrics = [...names].filter((name) => !addsNothing(name)).slice(0, MOST_METRICS);
  return [
    trend(
      "Time",
      points((action) => action.duration),
      duration,
    ),
    trend(
      "Rows",
      points((action) => action.rowCount),
    ),
    metrics.map((name) =>
      trend(
        name,
        points((action) => action.metrics?.[name]),
      ),
    ),
  ];
}
