// One entry of the queue, with all that its process has printed.

import { path, watch } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { dateTime, words } from "../core/format.js";
import { href, setTitle } from "../core/router.js";
import { facts, failure, heading, link, loading, status } from "../parts/basics.js";
import { logView } from "../parts/log.js";
import { problemCard } from "../parts/problem.js";
import { cancelButton } from "./job-commands.js";
import { jobRunTime } from "./job-history.js";
import { pairs } from "./job.js";

function overview(run) {
  const report = run.runKey && h("a.button.primary", { href: href.run(run.runKey) }, "Open the report");
  return [
    heading({
      trail: [
        ["Jobs", "#/jobs"],
        [run.job, href.job(run.job)],
      ],
      title: `${run.job}, entry ${run.id}`,
      beside: status(run.state),
      buttons: [cancelButton(run), report],
    }),
    facts(
      [
        ["Cause", run.fullRefresh ? "Reset" : words(run.cause)],
        [
          "Step of",
          run.parentId && link(href.jobRun({ job: run.job, id: run.parentId }), `entry ${run.parentId}`),
        ],
        ["Due", run.dueAt && dateTime(run.dueAt)],
        ["Queued", dateTime(run.submittedAt)],
        ["Started", run.startedAt && dateTime(run.startedAt)],
        ["Time", jobRunTime(run)],
        ["Starts", run.starts > 1 && run.starts],
        ["Parameters", pairs(run.parameters)],
        ["Partition values", run.partitionValues && h("code", run.partitionValues)],
      ],
      "strip",
    ),
    run.message &&
      run.state !== "SUCCEEDED" &&
      problemCard(
        { message: run.message },
        run.endedAt ? null : "An earlier start",
        run.state === "FAILED" ? "bad" : "warn",
      ),
  ];
}

export function jobRunPage(signal, job, id) {
  setTitle(`${job}, entry ${id}`);
  const top = h("div.stack", loading());
  const page = h("div.stack", top);
  let run;
  const show = (answer) => {
    const isFirst = !run;
    run = answer;
    patch(top, overview(run));
    if (isFirst)
      page.append(logView(signal, path`history/${id}/log`, `${run.job}-${id}.log`, () => !run.endedAt));
    return !run.endedAt && 1000;
  };
  watch(signal, path`history/${id}`, show, (error) => patch(top, failure(error)));
  return page;
}
