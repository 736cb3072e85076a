// The history of all runs, and the queue of the jobs.

import { queryString, turns } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { count, duration, number, secondsBetween, words } from "../core/format.js";
import { href, query, setTitle } from "../core/router.js";
import {
  ago,
  card,
  empty,
  firstLine,
  heading,
  link,
  loading,
  muted,
  rowLink,
  status,
  statusIcon,
  watchIn,
  when,
} from "../parts/basics.js";
import { choice, dateField, offer, pager, searchField, stateChoice, tabs } from "../parts/controls.js";
import { table } from "../parts/table.js";
import { jobHistory } from "./job-history.js";

const STATES = ["RUNNING", "SUCCEEDED", "FAILED", "CANCELLED", "KILLED"];
const FILTERS = ["text", "application", "status", "from", "to"];

export function runSeconds(run) {
  return run.duration ?? (run.status === "RUNNING" ? secondsBetween(run.startedAt) : null);
}

export function runNumber(run) {
  if (run.entry) return `entry ${run.entry}`;
  return run.runId && `#${run.runId}${run.attemptId > 1 ? `.${run.attemptId}` : ""}`;
}

function outcome(run) {
  if (run.status === "RUNNING") return muted(run.phase && `in ${run.phase.toLowerCase()}`);
  if (run.status === "KILLED") return `It was killed in ${run.phase.toLowerCase()}`;
  if (run.status !== "SUCCEEDED") return firstLine(run.message);
  return muted(
    firstLine(
      run.message
        ?.replace(/(\w+)=(\d+) ?/g, (_, state, amount) => `${amount} ${state.toLowerCase()}, `)
        .replace(/, $/, ""),
    ),
  );
}

const COLUMNS = [
  ["Status", (run) => status(run.status)],
  ["Run", (run) => [rowLink(href.listedRun(run), run.application || run.key), " ", muted(runNumber(run))]],
  [
    "Started by",
    (run) => (run.job ? link(href.job(run.job), "job") : muted(run.application && "sdl run")),
    "wide-only",
  ],
  ["Started", (run) => [when(run.startedAt), h("span.muted.wide-only.after", ago(run.startedAt))]],
  ["Time", (run) => duration(runSeconds(run)), "number"],
  ["Rows", (run) => number(run.rowCount), "number wide-only"],
  ["Outcome", outcome, "grow wide-only"],
];

/** Of the day that the field names, or of a later one, in the browser's zone. */
function startOfDay(day, daysLater = 0) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toJSON();
}

function tiles(lastDay) {
  const tile = (state) =>
    h(
      "a.tile",
      { href: href.runs({ status: state }), class: !lastDay[state] && "none" },
      h("span", statusIcon(state), words(state)),
      h("strong", number(lastDay[state] ?? 0)),
      h("small", state === "RUNNING" ? "now" : "in 24 h"),
    );
  return STATES.map(tile);
}

function list(page, reload) {
  const pages = [
    ["Newer", page.newer],
    ["Older", page.older],
  ];
  const isFiltered = [...FILTERS, "before"].some((name) => query()[name]);
  const nothing = isFiltered
    ? empty("No run matches", link(href.runs(), "Clear the filters"))
    : empty(
        "Nothing has run yet",
        "Runs of jobs appear here, and those of ",
        h("code", "sdl run"),
        " with the same state folder.",
      );
  return [
    page.runs.length > 0
      ? card(
          null,
          table(COLUMNS, page.runs, (run) => run.key),
        )
      : !page.unread && card(null, nothing),
    page.unread > 0 && loading(`Looking through ${count(page.unread, "older run")}…`),
    pager(pages, reload),
  ];
}

function history(signal) {
  const [summary, body, nextTurn] = [h("div.tiles"), h("div.stack", loading()), turns(signal)];
  const applications = choice("application", "Application", [["", "All applications"]], reload);
  function show(page) {
    offer(applications, "application", "All applications", page.applications);
    patch(summary, tiles(page.lastDay));
    patch(body, list(page, reload));
    return page.unread ? 100 : 3000;
  }
  function reload() {
    const { text, application, status, from, to, before } = query();
    const wanted = {
      text,
      application,
      status,
      before,
      since: from && startOfDay(from),
      until: to && startOfDay(to, 1),
    };
    watchIn(body, nextTurn(), `runs${queryString(wanted)}`, show);
  }
  reload();
  const states = stateChoice("status", STATES, reload);
  const dates = [dateField("from", "From", reload), dateField("to", "To", reload)];
  return [
    summary,
    h("div.toolbar", searchField("text", "Search names and errors", reload), applications, states, dates),
    body,
  ];
}

export function runsPage(signal) {
  setTitle("Runs");
  return h(
    "div.stack",
    heading({ title: "Runs" }),
    tabs(signal, { History: history, Queue: (signal) => jobHistory(signal) }),
  );
}
