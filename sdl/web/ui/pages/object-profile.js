// The latest profile of a data object's columns.

import { path, send, session } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { ago, card, empty, facts, loaded, loading, notice } from "../parts/basics.js";
import { histogram } from "../parts/charts.js";
import { maskedChip } from "./object-rows.js";

function columnCard(column, rows) {
  const end = (value) => value !== null && h("code.one-line", { title: value }, value || '""');
  return h(
    "section.card.profile",
    h(
      "header",
      h("h3.one-line", { title: column.name }, column.name),
      column.masked && maskedChip(),
      h("code.muted.one-line", { title: column.type }, column.type),
    ),
    facts(
      [
        ["Nulls", column.nulls ? `${number(column.nulls)} (${percent(column.nulls, rows)})` : "0"],
        ["Distinct", number(column.distinct)],
        ["Min", end(column.min)],
        ["Max", end(column.max)],
      ],
      "pairs",
    ),
    column.histogram && histogram(column.histogram),
    column.masked && h("small", "A sensitive column has only its counts."),
  );
}

export function profileTab(signal, id) {
  const route = path`objects/${id}/profile`;
  const element = h("div.stack");
  function show(profile, error) {
    const take = () => {
      patch(element, card(null, loading("Reading all rows…")));
      send("POST", route).then(show, (error) => show(profile, error));
    };
    const button =
      session.mayOperate &&
      h(
        "button",
        { onclick: take, class: !profile && "primary" },
        profile ? "Take a new profile" : "Take a profile",
      );
    const content = profile
      ? [
          h(
            "div.toolbar",
            h("span.muted.note", `${count(profile.rows, "row")}, profiled `, ago(profile.takenAt)),
            button,
          ),
          h(
            "div.profiles",
            profile.columns.map((column) => columnCard(column, profile.rows)),
          ),
        ]
      : card(
          null,
          empty(
            "There is no profile yet",
            h("code", `sdl profile ${id}`),
            " takes one, and so does a job with ",
            h("code", "profileIds"),
            ".",
            button,
          ),
        );
    patch(element, error && notice("bad", "The profile could not be taken", error.message), content);
    return element;
  }
  return loaded(signal, route, show);
}
