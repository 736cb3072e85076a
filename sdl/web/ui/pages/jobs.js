// All jobs, with their state, last error and next time.

import { h, patch } from "../core/dom.js";
import { href, query, setTitle } from "../core/router.js";
import {
  ago,
  card,
  empty,
  firstLine,
  heading,
  loading,
  muted,
  rowLink,
  status,
  statusIcon,
  watchIn,
} from "../parts/basics.js";
import { searchField } from "../parts/controls.js";
import { table } from "../parts/table.js";
import { cancelButton, runButton, scheduleSwitch } from "./job-commands.js";

const EXAMPLE = 'jobs.nightly {\n  feedSel = "download|compute"\n  schedule.cron = "30 2 * * *"\n}';

export function schedule(job) {
  const text = job.schedule
    ? h("code", { class: !job.enabled && "muted" }, job.schedule)
    : muted("On demand");
  return h("span.inline", scheduleSwitch(job), text, job.isRescheduled && h("span.chip", "rescheduled"));
}

export function lastRun({ lastRun: run }) {
  return (
    run &&
    h(
      "a.inline.quiet-link",
      { href: href.jobRun(run) },
      statusIcon(run.state),
      ago(run.startedAt ?? run.submittedAt),
    )
  );
}

const COLUMNS = [
  [
    "Job",
    (job) => [
      rowLink(href.job(job.job), job.job),
      job.description &&
        h("small.one-line.wide-only.description", { title: job.description }, job.description),
    ],
  ],
  ["State", (job) => status(job.state)],
  ["Schedule", schedule, "wide-only"],
  [
    "Next",
    (job) => (job.blackoutUntil ? ["held, ends ", ago(job.blackoutUntil)] : ago(job.nextFireTimes[0])),
    "wide-only",
  ],
  ["Last run", (job) => lastRun(job) ?? muted("Never")],
  ["Last error", (job) => h("span.bad-text", firstLine(job.lastError)), "grow wide-only"],
  ["", (job) => h("div.buttons", cancelButton(job.lastRun), runButton(job))],
];

export function jobsPage(signal) {
  setTitle("Jobs");
  const body = h("div", loading());
  let jobs;
  function show() {
    if (!jobs) return;
    const wanted = query().text?.toLowerCase() ?? "";
    const found = jobs.filter((job) => `${job.job} ${job.description ?? ""}`.toLowerCase().includes(wanted));
    const nothing = jobs.length
      ? empty("No job matches")
      : [empty("The config has no jobs", "Add one, and it appears here."), h("pre.example", EXAMPLE)];
    patch(body, card(null, found.length ? table(COLUMNS, found, (job) => job.job) : nothing));
  }
  const update = (answer) => {
    jobs = answer;
    show();
    return 2000;
  };
  watchIn(body, signal, "jobs", update);
  return h(
    "div.stack",
    heading({ title: "Jobs" }),
    h("div.toolbar", searchField("text", "Search jobs", show)),
    body,
  );
}
