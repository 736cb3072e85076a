// A log that follows its file. Only a window of it is in the page.

import { repeat, request } from "../core/api.js";
import { arrange, h, patch } from "../core/dom.js";
import { count } from "../core/format.js";
import { query } from "../core/router.js";
import { muted } from "./basics.js";
import { choice, searchField } from "./controls.js";
import { toast } from "./dialog.js";

const TAIL_BYTES = 1_000_000;
const MOST_KEPT = 20_000;
const MOST_SHOWN = 2000;
const LONGEST_LINE = 5000;
const START = /^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (DEBUG|INFO|WARN|ERROR)\w* +/;
const JSON_LEVEL = /^\{"time":"[^"]*","level":"(DEBUG|INFO|WARN|ERROR)/;
const COLOURS = /\x1b\[[\d;]*m/g;
const LEVELS = [
  ["", "All levels"],
  ["problems", "Warnings and errors"],
];

async function readPart(route, offset, signal) {
  const response = await request(`${route}?offset=${offset}`, { signal });
  return {
    bytes: new Uint8Array(await response.arrayBuffer()),
    next: Number(response.headers.get("X-Next-Offset")),
  };
}

async function download(route, name) {
  const parts = [];
  for (let part = await readPart(route, 0); part.bytes.length; part = await readPart(route, part.next))
    parts.push(part.bytes);
  const address = URL.createObjectURL(new Blob(parts, { type: "text/plain" }));
  h("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}

/** A line with no level of its own continues the one before. */
function parse(printed, before) {
  const text = printed.replace(COLOURS, "");
  const [start = "", time, level] = text.match(START) ?? [];
  const own = level ?? text.match(JSON_LEVEL)?.[1];
  const rest = text.slice(start.length, LONGEST_LINE) + (text.length > LONGEST_LINE ? "…" : "");
  return { time, level: own ?? before?.level ?? "INFO", text: rest };
}

function lineElement(line) {
  line.element ??= h(
    "div.line",
    { class: line.level.toLowerCase() },
    h("time", { title: line.time }, line.time?.slice(11)),
    h("span.level", line.time && line.level),
    h("span", line.text),
  );
  return line.element;
}

/** `isLive` tells whether more may come. */
export function logView(signal, route, fileName, isLive) {
  const box = h("div.log", { tabindex: 0, role: "log", "aria-label": "Log", "aria-live": "off" });
  const note = h("span.muted.note");
  const decoder = new TextDecoder();
  let [lines, rest, offset, isCut, isFollowing] = [[], "", -TAIL_BYTES, false, true];

  function show() {
    const [wanted, onlyProblems] = [query().find?.toLowerCase() ?? "", query().level];
    const fits = (line) =>
      line.text.toLowerCase().includes(wanted) && (!onlyProblems || /WARN|ERROR/.test(line.level));
    const fitting = (rest ? [...lines, parse(rest, lines.at(-1))] : lines).filter(fits);
    const shown = new Set(fitting.slice(-MOST_SHOWN).map(lineElement));
    arrange(box, shown);
    if (!shown.size) box.append(muted(lines.length ? "No line matches." : "The log is empty."));
    const isPart = isCut || shown.size < fitting.length;
    patch(
      note,
      isPart ? `The last ${count(shown.size, "line")}; the download has all` : count(shown.size, "line"),
    );
    if (isFollowing) box.scrollTop = box.scrollHeight;
  }

  function add({ bytes, next }) {
    const texts = (rest + decoder.decode(bytes, { stream: true })).split("\n");
    rest = texts.pop();
    if (offset < 0 && next > bytes.length) isCut = texts.shift() !== undefined; // It starts within a line.
    for (const text of texts) lines.push(parse(text, lines.at(-1)));
    isCut ||= lines.length > MOST_KEPT;
    lines = lines.slice(-MOST_KEPT);
  }

  box.onscroll = () => (isFollowing = box.scrollHeight - box.scrollTop - box.clientHeight < 30);
  repeat(signal, async () => {
    const mayGrow = isLive(); // Asked first, so that the last lines are not missed.
    try {
      const part = await readPart(route, offset, signal);
      add(part);
      if (part.bytes.length || offset < 0) show();
      offset = part.next;
      return mayGrow ? 700 : part.bytes.length && 50;
    } catch (error) {
      patch(note, error.message);
      return error.status !== 404 && 3000;
    }
  });
  const save = () => download(route, fileName).catch((error) => toast("bad", error.message));
  const tools = [searchField("find", "Filter lines", show), choice("level", "Level", LEVELS, show), note];
  return h("div.stack", h("div.toolbar", tools, h("button", { onclick: save }, "Download")), box);
}
