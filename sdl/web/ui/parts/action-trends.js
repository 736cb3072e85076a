// How an action's time, rows and metrics have developed.

import { duration } from "../core/format.js";
import { href } from "../core/router.js";
import { trend } from "./charts.js";

const MOST_METRICS = 12;
const SAME_AS_ROWS = ["count", "records_written", "rows_inserted"];

export function repeatsRows(action, name) {
  return SAME_AS_ROWS.includes(name) && action.metrics?.[name] === action.rowCount;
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
