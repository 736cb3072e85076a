// One entry of the queue, with a wrapper's steps and all that its process has printed.

import { path, queryString, watch } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { dateTime } from "../core/format.js";
import { href, setTitle } from "../core/router.js";
import { card, facts, heading, link, loading, pairs, status, watchIn } from "../parts/basics.js";
import { logView } from "../parts/log.js";
import { problemCard } from "../parts/problem.js";
import { cancelButton } from "./job-commands.js";
import { causeOf, entryTable, jobRunTime } from "./job-history.js";

const MOST_STEPS = 1000;

function overview(run, wrapper) {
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
        ["Cause", causeOf(run)],
        ["Step of", wrapper && link(href.jobRun(wrapper), `${wrapper.job}, entry ${wrapper.id}`)],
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
  let run, wrapper;
  let steps = [];
  function render() {
    patch(top, overview(run, wrapper), steps.length > 0 && card("Steps", entryTable(steps)));
  }
  function followSteps() {
    let wasLive = !run.endedAt; // As of the request, so that the last change is not missed.
    watch(signal, `history${queryString({ parent: id, limit: MOST_STEPS })}`, (answer) => {
      const wait = wasLive && 1000;
      [steps, wasLive] = [answer.reverse(), !run.endedAt];
      render();
      return wait;
    });
  }
  function findWrapper() {
    watch(signal, path`history/${run.parentId}`, (answer) => {
      wrapper = answer;
      render();
    });
  }
  const show = (answer) => {
    const isFirst = !run;
    run = answer;
    render();
    if (isFirst) {
      page.append(logView(signal, path`history/${id}/log`, `${run.job}-${id}.log`, () => !run.endedAt));
      followSteps();
      if (run.parentId) findWrapper();
    }
    return !run.endedAt && 1000;
  };
  watchIn(top, signal, path`history/${id}`, show);
  return page;
}
