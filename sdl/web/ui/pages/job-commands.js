// What an operator can do with a job. A reader gets none of these buttons.

import { path, send, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { link } from "../parts/basics.js";
import { field, openDialog, toast } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";

function button(selector, onclick, ...content) {
  // The key keeps a focused Run from turning into the Cancel that appears before it.
  const properties = { type: "button", onclick, "data-key": content.at(-1) };
  return session.mayOperate && h(selector, properties, ...content);
}

function atOnce(method, route, message) {
  return () =>
    send(method, route).then(
      () => toast("good", message),
      (error) => toast("bad", error.message),
    );
}

function queued(run) {
  toast("good", `${run.job} is queued as `, link(href.jobRun(run), `entry ${run.id}`));
}

export function runButton(job, selector = "button") {
  const parameters = Object.entries(job.parameters);
  const submit = async (values) => {
    // Only those that were changed, as a default may be masked.
    const changed = parameters
      .map(([name], at) => [name, values[at]])
      .filter(([name, value]) => value !== job.parameters[name]);
    const body = {
      parameters: Object.fromEntries(changed),
      partitionValues: values.partitions?.trim() || null,
    };
    queued(await send("POST", path`jobs/${job.job}/submit`, body));
  };
  const body = () => [
    ["RUNNING", "WAITING"].includes(job.state) && h("p", "It starts once the job's earlier runs have ended."),
    parameters.map(([name, value], at) => field(name, { name: String(at), value })),
    !job.profileIds.length &&
      field(
        "Partition values",
        { name: "partitions", placeholder: "dt=2027-01-30,2027-01-31" },
        "Leave it empty for those of the config.",
      ),
  ];
  return button(
    selector,
    () => openDialog({ title: `Run ${job.job}`, body: body(), confirm: "Run now", submit }),
    icon("play"),
    "Run",
  );
}

export function cancelButton(run) {
  const dialog = () => ({
    title: `Cancel entry ${run.id} of ${run.job}?`,
    body: h("p", "What it has published stays. The job's next run completes the rest."),
    confirm: "Cancel the run",
    isDangerous: true,
    submit: () => send("POST", path`history/${run.id}/cancel`),
  });
  return run && !run.endedAt && button("button", () => openDialog(dialog()), "Cancel");
}

export function scheduleSwitch(job) {
  const verb = job.enabled ? "disable" : "enable";
  const onclick = atOnce("POST", path`jobs/${job.job}/${verb}`, `The schedule of ${job.job} is ${verb}d`);
  const properties = {
    role: "switch",
    "aria-checked": String(job.enabled),
    "aria-label": `Schedule of ${job.job}`,
    title: `Click to ${verb}`,
    onclick,
  };
  return session.mayOperate && (job.schedule || !job.enabled) && h("button.switch", properties);
}

export function rescheduleButton(job) {
  const [, interval, cron, zone] = job.schedule?.match(/^every (.*)$|^(.*) in (\S+)$/) ?? [];
  const body = () => [
    h("p", "This stands in for the schedule in the config, until you return to that."),
    field(
      "Cron expression",
      { name: "cron", value: cron, placeholder: "30 2 * * MON-FRI" },
      "Unix or Quartz.",
    ),
    field("Time zone", { name: "timeZone", value: zone, placeholder: "UTC" }),
    field("Or an interval", { name: "interval", value: interval, placeholder: "15 minutes" }),
  ];
  const submit = (values) => {
    // Of two that are filled in, the one that was typed counts.
    const isInterval = values.interval && (!values.cron || values.cron === cron);
    const isCron = !isInterval && (!values.interval || values.interval === interval);
    const all = Object.entries(values).filter(
      ([name, value]) => value && (name === "interval" ? !isCron : !isInterval),
    );
    return send("PUT", path`jobs/${job.job}/schedule`, Object.fromEntries(all));
  };
  return button(
    "button",
    () => openDialog({ title: `Reschedule ${job.job}`, body: body(), confirm: "Save", submit }),
    "Reschedule",
  );
}

export function configuredScheduleButton(job) {
  const onclick = atOnce(
    "DELETE",
    path`jobs/${job.job}/schedule`,
    `${job.job} has its configured schedule again`,
  );
  return job.isRescheduled && button("button", onclick, "Return to the configured schedule");
}

export function resetButton(job) {
  const dialog = () => ({
    title: `Reset ${job.job}?`,
    body: [
      h(
        "p",
        "This queues a full refresh, which replaces all that the job has loaded. What its sources no longer have is lost.",
      ),
      field(`Type ${job.job} to confirm`, { name: "confirm", required: true }),
    ],
    confirm: "Reset the job",
    isDangerous: true,
    submit: async (values) => queued(await send("POST", path`jobs/${job.job}/reset`, values)),
  });
  return !job.profileIds.length && button("button.risky", () => openDialog(dialog()), "Reset");
}

export function abandonButton(job) {
  const dialog = () => ({
    title: `Abandon the unfinished run of ${job.job}?`,
    body: h(
      "p",
      "The next run then starts over, and does not first complete this one. What is published stays, but later actions may miss that increment.",
    ),
    confirm: "Abandon the run",
    isDangerous: true,
    submit: () =>
      send("POST", path`jobs/${job.job}/abandon`).then(() =>
        toast("good", "The unfinished run is abandoned"),
      ),
  });
  const mayHaveOne = job.feedSel && job.lastRun?.endedAt && job.lastRun.state !== "SUCCEEDED";
  return mayHaveOne && button("button.risky", () => openDialog(dialog()), "Abandon");
}
