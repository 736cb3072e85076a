// The queue's entries, of one job or of all: also those that wait, or that have ended with no report.

import { queryString, turns } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { duration, secondsBetween, words } from "../core/format.js";
import { href, query } from "../core/router.js";
import {
  card,
  empty,
  firstLine,
  link,
  loading,
  muted,
  rowLink,
  status,
  watchIn,
  when,
} from "../parts/basics.js";
import { pager, stateChoice } from "../parts/controls.js";
import { table } from "../parts/table.js";
import { cancelButton } from "./job-commands.js";

const PAGE = 50;
const STATES = ["WAITING", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"];

export function jobRunTime(run) {
  return run.startedAt && run.state !== "WAITING" && duration(secondsBetween(run.startedAt, run.endedAt));
}

export function causeOf(run) {
  return run.fullRefresh ? "Reset" : words(run.cause);
}

const COLUMNS = [
  ["State", (run) => status(run.state)],
  ["Entry", (run) => [rowLink(href.jobRun(run), run.job), " ", muted(`entry ${run.id}`)]],
  ["Cause", causeOf, "wide-only"],
  ["Queued", (run) => when(run.submittedAt), "wide-only"],
  ["Time", jobRunTime, "number"],
  ["Message", (run) => run.state !== "SUCCEEDED" && firstLine(run.message), "grow wide-only"],
  ["", (run) => h("div.buttons", cancelButton(run), run.runKey && link(href.run(run.runKey), "Report"))],
];

export function entryTable(runs) {
  return table(COLUMNS, runs, (run) => run.id);
}

export function jobHistory(signal, job) {
  const [body, nextTurn] = [h("div.stack", loading()), turns(signal)];
  function show(runs) {
    const pages = [
      ["Latest", query().before ? "" : null],
      ["Older", runs[PAGE] && runs[PAGE - 1].id],
    ];
    const nothing = query().state
      ? empty("No entry is in that state")
      : empty("Nothing has been queued yet", "Each submission and each due time of a job makes an entry.");
    patch(body, card(null, runs.length ? entryTable(runs.slice(0, PAGE)) : nothing), pager(pages, reload));
    return 2000;
  }
  function reload() {
    const { state, before } = query();
    watchIn(body, nextTurn(), `history${queryString({ job, state, before, limit: PAGE + 1 })}`, show);
  }
  reload();
  const states = stateChoice("state", STATES, reload);
  return h("div.stack", h("div.toolbar", job && h("h2.note", "History"), states), body);
}
