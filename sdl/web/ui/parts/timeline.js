// The phases and the actions of a run, on one axis of time.

import { h } from "../core/dom.js";
import { duration, number, secondsBetween, words } from "../core/format.js";
import { statusIcon, toneOf } from "./basics.js";

const TICK_SECONDS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400,
];
const MOST_TICKS = 6;

export function secondsOf(action, details) {
  return action.duration ?? (action.startedAt ? secondsBetween(action.startedAt, details.knownUntil) : null);
}

export function timeline(details, actions, selected, choose) {
  const { run, phases, knownUntil } = details;
  const total = Math.max(0.001, secondsBetween(run.startedAt, knownUntil));
  const share = (seconds) => `${(100 * seconds) / total}%`;
  const place = (start, seconds) => ({
    left: share(secondsBetween(run.startedAt, start)),
    width: share(seconds),
  });
  const step = TICK_SECONDS.find((seconds) => total / seconds <= MOST_TICKS) ?? total / MOST_TICKS;
  const ticks = Array.from({ length: Math.ceil(total / step - 0.4) }, (_, at) =>
    h("span.tick", { style: { left: share(at * step) } }, at ? duration(at * step) : "0"),
  );
  const grid = { backgroundSize: `${share(step)} 100%` };
  const phaseLanes = phases.map(({ phase, startedAt }, at) => {
    const seconds = secondsBetween(startedAt, phases[at + 1]?.startedAt ?? knownUntil);
    const track = h("div.track", { style: grid }, h("span.span", { style: place(startedAt, seconds) }));
    return h("div.lane.phase", h("span", phase), track, h("span.number", duration(seconds)));
  });
  const lane = (action) => {
    const seconds = secondsOf(action, details);
    return h(
      "div.lane",
      {
        "data-key": action.id,
        "aria-current": action.id === selected && "true",
        onclick: () => choose(action.id),
      },
      h(
        "button.row-link.plain",
        { title: action.id },
        statusIcon(action.status),
        h("span.one-line", action.id),
      ),
      h(
        "div.track",
        { style: grid },
        action.startedAt
          ? h("span.span", { class: toneOf(action.status), style: place(action.startedAt, seconds) })
          : h(
              "span.one-line.muted",
              action.status === "CANCELLED" ? `Cancelled, as ${action.message}` : words(action.status),
            ),
      ),
      h("span.number", duration(seconds)),
      h("span.number.wide-only", number(action.rowCount)),
    );
  };
  return h(
    "div.timeline",
    h(
      "div.lane.head",
      h("span", "Phases and actions"),
      h("div.track", ticks),
      h("span.number", "Time"),
      h("span.number.wide-only", "Rows"),
    ),
    phaseLanes.length > 0 && h("div.phases", phaseLanes),
    actions.map(lane),
  );
}
