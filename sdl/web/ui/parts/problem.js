// An error, with its place in the config and what to try.

import { h } from "../core/dom.js";
import { href } from "../core/router.js";
import { link } from "./basics.js";
import { icon } from "./icons.js";

function owner(label) {
  const [kind, id] = label.split("~");
  const hrefOf = { Action: href.action, DataObject: href.object, Job: href.job }[kind];
  return hrefOf ? link(hrefOf(id), label) : h("span", label);
}

function excerpt(problem) {
  const [line, marker] = problem.excerpt.split("\n");
  return h("figure.excerpt", h("figcaption", problem.place), h("pre", line, "\n", h("span.marker", marker)));
}

export function problemCard(problem, title, tone = "bad") {
  const [headline, ...details] = problem.message.split("\n");
  const context = [
    title && h("span.kicker", title),
    problem.owner && owner(problem.owner),
    problem.during && h("span", `during ${problem.during}`),
  ];
  return h(
    "section.notice.problem",
    { class: tone },
    icon(tone),
    h(
      "div",
      context.some(Boolean) && h("div.context", context),
      h("strong", headline),
      details.length > 0 && h("pre", details.join("\n")),
      problem.excerpt && excerpt(problem),
      problem.hint && h("p", h("span.muted", "Hint: "), problem.hint),
    ),
  );
}
