// What surrounds every page: the bar at the top, and the service's own troubles.

import { get, repeat, session } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { showHelp } from "../core/keys.js";
import { setTitle } from "../core/router.js";
import { switchTheme } from "../core/theme.js";
import { empty, iconButton, link, notice, updateAges } from "./basics.js";

const SECTIONS = { runs: "Runs", jobs: "Jobs", catalog: "Catalog" };

export function brand() {
  return [h("img", { src: "ui/logo.svg", alt: "", width: 24, height: 24 }), "sdl"];
}

function banners() {
  const element = h("div.banners");
  repeat(new AbortController().signal, async () => {
    updateAges();
    try {
      const { configError, errors } = await get("status");
      patch(
        element,
        configError &&
          notice("warn", "The changed config is broken, so the last good one stays in force", configError),
        errors.map((error) => notice("bad", "The runner is failing", error)),
      );
    } catch (error) {
      patch(
        element,
        notice(
          "bad",
          "No connection to the service, so this may be out of date",
          error.status ? error.message : "",
        ),
      );
    }
    return 4000;
  });
  return element;
}

export function shell() {
  const { environment, version } = session.status;
  const main = h("main", { tabindex: -1 });
  const sections = Object.entries(SECTIONS).map(([name, text]) => h("a", { href: `#/${name}` }, text));
  const bar = h(
    "header.bar",
    h("a.brand", { href: "#/runs", title: `sdl ${version}` }, brand()),
    h("nav", { "aria-label": "Sections" }, sections),
    environment && h("span.chip", { title: "Environment" }, environment),
    !session.mayOperate && h("span.chip", "Read only"),
    iconButton("keyboard", "Keyboard shortcuts", showHelp),
    iconButton("theme", "Light or dark", switchTheme),
    iconButton("leave", "Sign out", session.signOut),
  );
  const show = (section, page) => {
    for (const item of sections) item.ariaCurrent = item.hash === `#/${section}` ? "page" : null;
    if (!page) setTitle("Not found");
    main.replaceChildren(page ?? empty("There is no such page", link("#/runs", "Go to the runs")));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return { elements: [bar, banners(), main, h("div.toasts", { role: "status" })], show };
}
