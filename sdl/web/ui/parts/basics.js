// The small pieces that all pages share.

import { watch } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { dateTime, relative, words } from "../core/format.js";
import { icon } from "./icons.js";

const TONES = {
  SUCCEEDED: "good",
  PASSED: "good",
  DONE_BEFORE: "good",
  FAILED: "bad",
  KILLED: "bad",
  CHECK_FAILED: "bad",
  WARNED: "warn",
  UNREADABLE: "warn",
  RUNNING: "busy",
  WAITING: "waiting",
  PENDING: "waiting",
  CANCELLED: "stopped",
};

/** The name of both its colour and its icon, so that colour is never the only sign. */
export function toneOf(state) {
  return TONES[state] ?? "quiet";
}

export function status(state) {
  return h("span.status", { class: toneOf(state) }, icon(toneOf(state)), words(state));
}

export function statusIcon(state) {
  const name = words(state);
  return h(
    "span.status",
    { class: toneOf(state), title: name, role: "img", "aria-label": name },
    icon(toneOf(state)),
  );
}

export function link(href, ...content) {
  return h("a", { href }, ...content);
}

/** The link that a click on its row follows, and that j and k move to. */
export function rowLink(href, ...content) {
  return h("a.row-link", { href }, ...content);
}

export function links(ids, hrefOf) {
  return (
    ids.length > 0 &&
    h(
      "span.list",
      ids.map((id) => link(hrefOf(id), id)),
    )
  );
}

export function pairs(values) {
  const entries = Object.entries(values);
  return (
    entries.length > 0 &&
    h(
      "span.list",
      entries.map(([name, value]) => h("code", `${name}=${value}`)),
    )
  );
}

export function ago(moment) {
  return moment && h("time.ago", { datetime: moment, title: dateTime(moment) }, relative(moment));
}

/** For the pages that do not read their data again. */
export function updateAges() {
  for (const time of document.querySelectorAll("time.ago")) patch(time, relative(time.dateTime));
}

export function when(moment) {
  return h("time", { datetime: moment }, dateTime(moment));
}

export function muted(...content) {
  return h("span.muted", ...content);
}

export function firstLine(text) {
  return text && h("span.one-line", { title: text }, text.split("\n")[0]);
}

export function iconButton(name, label, onclick) {
  return h(
    "button.icon-button",
    { class: name, type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

export function heading({ trail, title, beside, below, buttons }) {
  return h(
    "header.heading",
    h(
      "div",
      trail &&
        h(
          "nav.trail",
          { "aria-label": "Breadcrumb" },
          trail.map(([name, href]) => link(href, name)),
        ),
      h("div.title", h("h1", title), beside),
      below && h("p.lead", below),
    ),
    buttons && h("div.buttons", buttons),
  );
}

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), ...content);
}

/** Pairs of a name and a value; those without a value are left out. */
export function facts(pairs, layout = "rows") {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    { class: layout },
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function empty(title, ...explanation) {
  return h("div.empty", h("strong", title), h("p", ...explanation));
}

export function loading(text = "Loading…") {
  return h("div.empty.loading", { role: "status" }, h("span.status.busy", icon("busy"), text));
}

export function notice(tone, title, text) {
  return h(
    "div.notice",
    { class: tone, role: "alert" },
    icon(tone),
    h("div", h("strong", title), text && h("pre", text)),
  );
}

export function failure(error) {
  return notice(
    error.status === 404 ? "warn" : "bad",
    error.status === 404 ? "Not found" : "This could not be loaded",
    error.message,
  );
}

/** As `watch`, with a failure shown in `element`. */
export function watchIn(element, signal, route, show) {
  watch(signal, route, show, (error) => patch(element, failure(error)));
}

/** An element that shows what `render` makes of a route's answer, anew after the milliseconds that `every` gives. */
export function live(signal, route, render, every = () => 0) {
  const element = h("div.stack", loading());
  const show = (answer) => {
    patch(element, render(answer));
    return every(answer);
  };
  watchIn(element, signal, route, show);
  return element;
}

/** As `live`, but read once, for content that keeps a state of its own. */
export function loaded(signal, route, build, waiting) {
  const element = h("div.stack", loading(waiting));
  const show = (...content) => element.replaceChildren(...h("div", ...content).childNodes);
  watch(
    signal,
    route,
    (answer) => show(build(answer)),
    (error) => show(failure(error)),
  );
  return element;
}
