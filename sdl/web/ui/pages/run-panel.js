// The panel beside a run, for the action that is chosen.

import { path, queryString, turns } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { dateTime, duration, number } from "../core/format.js";
import { href } from "../core/router.js";
import { actionTrends } from "../parts/trends.js";
import { facts, iconButton, link, live, status } from "../parts/basics.js";
import { problemCard } from "../parts/problem.js";
import { secondsOf } from "../parts/timeline.js";

function about(action, state) {
  const brief = ({ message, hint }) => ({ message, hint });
  const metrics = Object.entries(action.metrics ?? {}).map(([name, value]) => [
    name,
    number(value) || "null",
  ]);
  const title = action.status === "FAILED" ? "Measured before it failed" : "Metrics";
  return [
    h(
      "header",
      h("h2", link(href.action(action.id), action.id)),
      iconButton("close", "Close the panel", () => state.select(null)),
    ),
    facts([
      ["State", status(action.status)],
      ["Reason", !action.errors && action.message],
      ["Type", action.type],
      ["Started", action.startedAt && dateTime(action.startedAt)],
      ["Time", duration(secondsOf(action, state.details))],
      ["Tries", action.tries > 1 && action.tries],
    ]),
    action.errors?.map((error) => problemCard(brief(error))),
    action.warnings?.map((warning) => problemCard(brief(warning), null, "warn")),
    metrics.length > 0 && [h("h3", title), facts(metrics, "rows numbers")],
  ];
}

export function actionPanel(signal, state) {
  const [top, trends, nextTurn] = [h("div.stack"), h("div"), turns(signal)];
  const panel = h("aside.panel.card.stack", { "aria-label": "Action" }, top, trends);
  let shown, openId, opener;
  state.follow(signal, () => {
    const action = state.details.actions.find((action) => action.id === state.selected);
    if (!action && panel.contains(document.activeElement))
      (opener?.isConnected ? opener : panel.closest("main")).focus();
    if (action && action.id !== openId) opener = document.activeElement;
    [panel.hidden, openId] = [!action, action?.id];
    patch(top, action && about(action, state));
    if (!action || shown === `${action.id} ${action.status}`) return;
    shown = `${action.id} ${action.status}`;
    const { key } = state.details.run;
    const render = (runs) =>
      runs.length > 1 && [h("h3", `The last ${runs.length} runs`), actionTrends(runs, key)];
    trends.replaceChildren(
      live(nextTurn(), path`actions/${action.id}/runs` + queryString({ upTo: key }), render),
    );
  });
  return panel;
}
