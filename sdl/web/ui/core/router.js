// Every view has an address of the form #/section/name?choice=value.

import { path, queryString, turns } from "./api.js";

export const href = {
  runs: (query = {}) => `#/runs${queryString(query)}`,
  run: (key, query = {}) => path`#/runs/${key}` + queryString(query),
  listedRun: (run) => (run.entry ? href.jobRun({ job: run.job, id: run.entry }) : href.run(run.key)),
  job: (name) => path`#/jobs/${name}`,
  jobRun: (run) => path`#/jobs/${run.job}/${run.id}`,
  object: (id, query = {}) => path`#/objects/${id}` + queryString(query),
  action: (id) => path`#/actions/${id}`,
  item: ({ id, isAction }) => (isAction ? href.action(id) : href.object(id)),
};

function split() {
  const [, place, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { place, search };
}

/** The choices within the page. */
export function query() {
  return Object.fromEntries(new URLSearchParams(split().search));
}

/** Notes choices in the address, without leaving the page. */
export function setQuery(changes) {
  history.replaceState(null, "", `#/${split().place}${queryString({ ...query(), ...changes })}`);
}

export function setTitle(title) {
  document.title = `${title} · sdl`;
}

function match(routes) {
  let parts;
  try {
    parts = split().place.replace(/\/$/, "").split("/").map(decodeURIComponent);
  } catch {
    return null;
  }
  const fits = (pattern) => pattern.length === parts.length && pattern[0] === parts[0];
  const route = routes.find((route) => fits(route.path.split("/")));
  return route && { ...route, names: parts.slice(1) };
}

/** A page is a function of a signal, which tells when it is left, and of the names in its address. */
export function startRouter(routes, show) {
  const nextTurn = turns(new AbortController().signal);
  const go = () => {
    const [route, signal] = [match(routes), nextTurn()];
    show(route?.section, route?.page(signal, ...route.names));
  };
  addEventListener("hashchange", go);
  go();
}
