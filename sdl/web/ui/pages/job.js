// One job: what it does, its schedule, and its runs.

import { path, queryString } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { dateTime } from "../core/format.js";
import { href, setTitle } from "../core/router.js";
import {
  ago,
  card,
  facts,
  heading,
  links,
  live,
  loading,
  muted,
  pairs,
  status,
  watchIn,
} from "../parts/basics.js";
import { problemCard } from "../parts/problem.js";
import { runTrends } from "../parts/trends.js";
import * as commands from "./job-commands.js";
import { jobHistory } from "./job-history.js";
import { lastRun, schedule } from "./jobs.js";

function overview(job) {
  const times = job.nextFireTimes.map((time) => h("div", dateTime(time), h("span.muted.after", ago(time))));
  return [
    heading({
      trail: [["Jobs", "#/jobs"]],
      title: job.job,
      beside: status(job.state),
      below: job.description,
      buttons: [
        commands.abandonButton(job),
        commands.resetButton(job),
        commands.cancelButton(job.lastRun),
        commands.runButton(job, "button.primary"),
      ],
    }),
    job.lastError && problemCard({ message: job.lastError }, "Last error"),
    h(
      "div.columns",
      { "data-key": "cards" },
      card(
        "Work",
        facts([
          ["Selector", job.feedSel && h("code", job.feedSel)],
          ["Steps", links(job.steps, href.job)],
          ["Profiles", links(job.profileIds, (id) => href.object(id, { tab: "profile" }))],
          ["Parameters", pairs(job.parameters)],
          ["Last run", lastRun(job) ?? muted("Never")],
        ]),
      ),
      card(
        "Schedule",
        facts([
          ["When", schedule(job)],
          ["Next times", times.length > 0 && times],
          ["Blackout until", job.blackoutUntil && dateTime(job.blackoutUntil)],
        ]),
        h("div.buttons.start", commands.rescheduleButton(job), commands.configuredScheduleButton(job)),
      ),
    ),
  ];
}

export function jobPage(signal, name) {
  setTitle(name);
  const top = h("div.stack", loading());
  const show = (job) => {
    patch(top, overview(job));
    return 2000;
  };
  watchIn(top, signal, path`jobs/${name}`, show);
  const trends = live(
    signal,
    `runs${queryString({ application: name, limit: 30 })}`,
    (page) => page.runs.length > 1 && runTrends(page.runs),
    (page) => (page.unread && !page.older ? 100 : 5000),
  );
  return h("div.stack", top, trends, jobHistory(signal, name));
}
