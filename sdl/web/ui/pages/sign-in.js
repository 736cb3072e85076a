// Gets a token that the service accepts: from the link, from before, or from the user.

import { ApiError, request, session } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { setTitle } from "../core/router.js";
import { notice } from "../parts/basics.js";
import { field } from "../parts/dialog.js";
import { brand } from "../parts/shell.js";

function tokenIn(text) {
  return new URLSearchParams(text.match(/#(token=.*)/)?.[1]).get("token");
}

/** It leaves the address at once, so that it is neither on screen nor in a copied link. */
export function takeTokenFromAddress() {
  const token = tokenIn(location.hash);
  if (token !== null) history.replaceState(null, "", "#/runs");
  return token;
}

async function statusFor(token) {
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, ""); // No header could carry it.
  const status = await (await request("status", { token })).json();
  session.remember(token);
  return status;
}

function refusal(error) {
  return notice("bad", error.status === 401 ? "This token is not valid here" : error.message);
}

/** Gives the service's status. A bad link does not replace a good token. */
export async function signIn(linked) {
  const message = h("div");
  for (const token of [linked, session.token].filter(Boolean)) {
    try {
      return await statusFor(token);
    } catch (error) {
      patch(message, refusal(error));
    }
  }
  setTitle("Sign in");
  return new Promise((resolve) => {
    const onsubmit = (event) => {
      event.preventDefault();
      const given = event.target.elements.token.value.trim();
      statusFor(tokenIn(given) ?? given).then(resolve, (error) => patch(message, refusal(error)));
    };
    const help = ["In the project's folder, ", h("code", "sdl jobs token"), " prints it."];
    const form = h(
      "form.card.stack",
      { onsubmit },
      h("h1", "Sign in"),
      h("input", { hidden: true, autocomplete: "username", value: "sdl" }), // For password managers.
      field(
        "Token",
        { name: "token", type: "password", required: true, autocomplete: "current-password" },
        help,
      ),
      message,
      h("button.primary", "Sign in"),
      h("small", "This browser keeps the token until you sign out."),
    );
    document.body.replaceChildren(h("main.sign-in", h("div.brand", brand()), form));
    form.elements.token.focus();
  });
}
