// Signs in, and then shows the page that the address names.

import { session } from "./core/api.js";
import { listenToKeys } from "./core/keys.js";
import { startRouter } from "./core/router.js";
import { applyTheme } from "./core/theme.js";
import { actionPage } from "./pages/action.js";
import { catalogPage } from "./pages/catalog.js";
import { jobRunPage } from "./pages/job-run.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { objectPage } from "./pages/object.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { signIn, takeTokenFromAddress } from "./pages/sign-in.js";
import { shell } from "./parts/shell.js";

const ROUTES = [
  { path: "", section: "runs", page: runsPage },
  { path: "runs", section: "runs", page: runsPage },
  { path: "runs/*", section: "runs", page: runPage },
  { path: "jobs", section: "jobs", page: jobsPage },
  { path: "jobs/*", section: "jobs", page: jobPage },
  { path: "jobs/*/*", section: "jobs", page: jobRunPage },
  { path: "catalog", section: "catalog", page: catalogPage },
  { path: "objects/*", section: "catalog", page: objectPage },
  { path: "actions/*", section: "catalog", page: actionPage },
];

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", (event) => {
  if (!location.hash.startsWith("#token=")) return;
  event.stopImmediatePropagation();
  location.reload();
});
applyTheme();
session.status = await signIn(takeTokenFromAddress());
const frame = shell();
document.body.replaceChildren(...frame.elements);
startRouter(ROUTES, frame.show);
listenToKeys();
