// Bar charts: a value over runs, and a column's histogram.

import { h } from "../core/dom.js";
import { dateTime, number, percent, words } from "../core/format.js";
import { toneOf } from "./basics.js";

/** Each point has `value`, `state`, `at`, `href` and perhaps `isCurrent`. The latest comes first. */
export function bars(points, format = number) {
  const sizeOf = (point) => (typeof point.value === "number" ? Math.abs(point.value) : null);
  const largest = Math.max(0, ...points.map(sizeOf));
  const hasSizes = points.some((point) => sizeOf(point) !== null);
  const columns = points.toReversed().map((point) => {
    const text = [dateTime(point.at), words(point.state), format(point.value)].filter(Boolean).join(" · ");
    const height = `${hasSizes ? (100 * sizeOf(point)) / (largest || 1) : 100}%`;
    const properties = {
      href: point.href,
      title: text,
      "aria-label": text,
      tabindex: -1,
      "aria-current": point.isCurrent && "true",
    };
    return h("a", { ...properties, class: toneOf(point.state) }, h("span", { style: { height } }));
  });
  return h("div.bars", columns);
}

export function trend(title, points, format = number) {
  const values = points.map((point) => point.value).filter((value) => typeof value === "number");
  if (!values.length) return null;
  values.sort((a, b) => a - b);
  const range = [
    ["min", values[0]],
    ["median", values[Math.floor((values.length - 1) / 2)]],
    ["max", values.at(-1)],
  ];
  const latest = (points.find((point) => point.isCurrent) ?? points[0]).value;
  return h(
    "figure.trend",
    h("figcaption", h("span", title), h("strong", format(latest) || "–")),
    bars(points, format),
    h("small", range.map(([name, value]) => `${name} ${format(value)}`).join(" · ")),
  );
}

export function histogram({ of, bars, others }) {
  const rows = [...bars, ...(others ? [{ label: "others", count: others, isRest: true }] : [])];
  const largest = Math.max(1, ...rows.map((bar) => bar.count));
  const total = rows.reduce((sum, bar) => sum + bar.count, 0);
  const row = ({ label, count, isRest }) =>
    h(
      "div",
      { class: isRest && "muted", title: `${label}: ${percent(count, total)}` },
      h("span.one-line", label === "" ? "(empty)" : label),
      h("span.meter", h("span", { style: { width: count ? `max(2px, ${(100 * count) / largest}%)` : 0 } })),
      h("span.number", number(count)),
    );
  const title = { values: "Most frequent values", ranges: "Ranges", lengths: "Lengths" }[of];
  return [h("small", title), h("div.histogram", rows.map(row))];
}
