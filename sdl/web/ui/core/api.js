// Talks to the service. The token goes in a header, never in a cookie or an address.

const TOKEN = "sdl.token";
const LONGEST_RETRY_MS = 5000;
const refreshers = new Set();

export const session = {
  status: null,
  get token() {
    return localStorage.getItem(TOKEN);
  },
  get mayOperate() {
    return this.status.role === "operator";
  },
  remember(token) {
    localStorage.setItem(TOKEN, token);
  },
  signOut() {
    localStorage.removeItem(TOKEN);
    location.reload();
  },
};

addEventListener("storage", (event) => {
  if (event.key === TOKEN) location.reload();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());

export class ApiError extends Error {
  /** The status is 0 if there was no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** A tag for templates that keeps each value within its part of the path. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function request(route, { method = "GET", body, signal, token = session.token } = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...(body && { "Content-Type": "application/json" }) };
  const options = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new ApiError(0, "The service does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && session.status) session.signOut();
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.detail ?? `The service has answered with ${response.status}.`);
}

export async function get(route, signal) {
  return (await request(route, { signal })).json();
}

/** Changes something, and has all that is on screen read again. */
export async function send(method, route, body) {
  try {
    return await (await request(route, { method, body })).json();
  } finally {
    refresh();
  }
}

export function refresh() {
  for (const refresher of refreshers) refresher();
}

/** Calls `step` after the milliseconds that it last gave, until it gives none. A hidden tab asks nothing. */
export async function repeat(signal, step) {
  let isStale, wake;
  const refresher = () => {
    isStale = true;
    wake?.();
  };
  refreshers.add(refresher);
  while (!signal.aborted) {
    isStale = false;
    const wait = await step();
    if (!wait) break;
    if (isStale) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(() => document.hidden || resolve(), wait);
    });
  }
  refreshers.delete(refresher);
}

/** Reads `route`, and again after the milliseconds that `show` gives. Once there was an answer, an outage keeps it. */
export function watch(signal, route, show, fail) {
  let hasAnswer = false;
  return repeat(signal, async () => {
    let answer;
    try {
      answer = await get(route, signal);
    } catch (error) {
      if (signal.aborted) return;
      const isOutage = !error.status || error.status === 429 || error.status > 500;
      if (!(isOutage && hasAnswer)) fail?.(error);
      return isOutage && LONGEST_RETRY_MS;
    }
    hasAnswer = true;
    return signal.aborted ? 0 : show(answer);
  });
}

/** Gives a function whose each call ends the work of the one before, and gives a signal for new work. */
export function turns(signal) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([signal, current.signal]);
  };
}
