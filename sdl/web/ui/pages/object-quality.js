// The constraints and expectations of a data object, with their verdicts.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, shortType } from "../core/format.js";
import { href } from "../core/router.js";
import { ago, card, empty, live, muted, rowLink, status } from "../parts/basics.js";
import { bars } from "../parts/charts.js";
import { problemCard } from "../parts/problem.js";
import { table } from "../parts/table.js";

const runOf = (verdict) => href.run(verdict.key, { action: verdict.action });

function history({ verdicts }) {
  return (
    verdicts.length > 0 &&
    bars(verdicts.map((verdict) => ({ ...verdict, state: verdict.status, href: runOf(verdict) })))
  );
}

const COLUMNS = [
  ["Latest", ({ verdicts: [latest] }) => status(latest?.status ?? "NOT_CHECKED")],
  [
    "Rule",
    (rule) => [
      h("strong", rule.name),
      h("small.one-line.description", { title: rule.description }, rule.description ?? shortType(rule.kind)),
    ],
  ],
  [
    "Condition",
    (rule) => (rule.condition ? h("code.wrap", rule.condition) : muted("only recorded")),
    "grow wide-only",
  ],
  ["Value", ({ verdicts: [latest] }) => number(latest?.value), "number"],
  ["Earlier runs", history, "wide-only"],
  ["Checked", ({ verdicts: [latest] }) => latest && rowLink(runOf(latest), ago(latest.at))],
];

function rules(records) {
  if (!records.length)
    return card(
      null,
      empty(
        "It has no rules",
        "Give it ",
        h("code", "constraints"),
        " or ",
        h("code", "expectations"),
        ", and their results appear here.",
      ),
    );
  const broken = records.map((rule) => rule.verdicts[0]).filter((verdict) => verdict?.message);
  return [
    card(null, table(COLUMNS, records)),
    broken.map(({ message, status }) => problemCard({ message }, null, status === "FAILED" ? "bad" : "warn")),
  ];
}

export function qualityTab(signal, id) {
  return live(signal, path`objects/${id}/quality`, rules, () => 10_000);
}
