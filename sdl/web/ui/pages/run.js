// One run: its root cause first, then its actions, metrics and log.

import { path, queryString, watch } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { count, dateTime, duration, number, secondsBetween } from "../core/format.js";
import { href, query, setQuery, setTitle } from "../core/router.js";
import { facts, heading, link, loading, status, watchIn } from "../parts/basics.js";
import { tabs } from "../parts/controls.js";
import { logView } from "../parts/log.js";
import { problemCard } from "../parts/problem.js";
import { cancelButton } from "./job-commands.js";
import { causeOf } from "./job-history.js";
import { actionPanel } from "./run-panel.js";
import { metricsTab, overviewTab } from "./run-tabs.js";
import { runNumber, runSeconds } from "./runs.js";

const MOST_FURTHER_PROBLEMS = 30;

/** The run and the chosen action, for the parts of the page that show them. */
class RunState extends EventTarget {
  details = null;
  selected = query().action;

  get isLive() {
    return this.details.run.status === "RUNNING";
  }

  select = (id) => {
    setQuery({ action: id });
    this.change({ selected: id });
  };

  change(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }

  follow(signal, show) {
    this.addEventListener("change", show, { signal });
    show();
  }
}

function summary({ run, actions }, jobRun) {
  const done = actions.filter((action) =>
    ["SUCCEEDED", "SKIPPED", "DONE_BEFORE"].includes(action.status),
  ).length;
  const entry = jobRun && link(href.jobRun(jobRun), `${causeOf(jobRun)}, entry ${jobRun.id}`);
  const startedBy = run.job ? (entry ?? link(href.job(run.job), "Job")) : "sdl run";
  return [
    heading({
      trail: [
        ["Runs", href.runs()],
        [run.application, href.runs({ application: run.application })],
      ],
      title: `${run.application} ${runNumber(run)}`,
      beside: status(run.status),
      buttons: jobRun && run.status === "RUNNING" && cancelButton(jobRun),
    }),
    facts(
      [
        ["Started", dateTime(run.startedAt)],
        ["Time", duration(runSeconds(run))],
        ["Actions done", `${number(done)} of ${number(actions.length)}`],
        ["Rows written", number(run.rowCount)],
        ["Phase", run.status !== "SUCCEEDED" && run.phase],
        ["Attempt", run.attemptId > 1 && run.attemptId],
        ["Selector", h("code.one-line", { title: run.feed }, run.feed)],
        ["Started by", startedBy],
      ],
      "strip",
    ),
  ];
}

/** Only its job knows why a run was stopped from outside. */
function stopReason(run, jobRun) {
  if (!["KILLED", "CANCELLED"].includes(run.status)) return null;
  const own = run.message ?? `its process was killed in ${run.phase.toLowerCase()}`;
  const isLastStart = jobRun?.runKey === run.key && jobRun.state !== "SUCCEEDED";
  const message = (isLastStart && jobRun.message) || own;
  const hint = jobRun && link(href.jobRun(jobRun), "see all that its process has printed");
  return problemCard(
    { message, hint },
    run.status === "KILLED" ? "Killed" : "Cancelled",
    run.status === "KILLED" ? "bad" : "warn",
  );
}

function problems({ run, errors, actions }, jobRun, more) {
  const [first, ...later] = errors;
  const warnings = actions.flatMap((action) => action.warnings ?? []);
  const further = [...later.map((error) => [error, "bad"]), ...warnings.map((warning) => [warning, "warn"])];
  const tally = [
    later.length && count(later.length, "more error"),
    warnings.length && count(warnings.length, "quality warning"),
  ];
  more.hidden = !further.length;
  patch(
    more,
    h("summary", tally.filter(Boolean).join(", ")),
    h(
      "div.stack",
      further.slice(0, MOST_FURTHER_PROBLEMS).map(([problem, tone]) => problemCard(problem, null, tone)),
    ),
  );
  return [
    first && problemCard(first, run.status === "SUCCEEDED" ? "A handler has failed" : "Root cause"),
    stopReason(run, jobRun),
  ];
}

export function runPage(signal, key) {
  const state = new RunState();
  const [top, more, body] = [h("div.stack", loading()), h("details", { hidden: true }), h("div.with-panel")];
  let jobRun;

  function showTop() {
    patch(top, summary(state.details, jobRun), problems(state.details, jobRun, more));
  }
  function findJobRun({ job, startedAt }) {
    const found = (runs) => {
      // An entry names only the report of its latest start.
      const wasGoing = (run) =>
        run.startedAt &&
        secondsBetween(run.startedAt, startedAt) >= 0 &&
        secondsBetween(startedAt, run.endedAt) >= 0;
      jobRun = runs.find((run) => run.runKey === key) ?? runs.find(wasGoing);
      showTop();
      return (jobRun ? jobRun.state === "RUNNING" : state.isLive) && 2000;
    };
    watch(signal, `history${queryString({ job, until: startedAt, limit: 100 })}`, found);
  }
  function show(details) {
    const isFirst = !state.details;
    state.change({ details });
    setTitle(`${details.run.application} ${runNumber(details.run)}`);
    showTop();
    if (isFirst) {
      const panels = {
        Overview: (signal) => overviewTab(signal, state),
        Metrics: (signal) => metricsTab(signal, state),
        Log: (signal) => logView(signal, path`runs/${key}/log`, `${key}.log`, () => state.isLive),
      };
      body.append(tabs(signal, panels), actionPanel(signal, state));
      if (details.run.job) findJobRun(details.run);
    }
    return state.isLive && 1000;
  }
  watchIn(top, signal, path`runs/${key}`, show);
  return h("div.stack", top, more, body);
}
