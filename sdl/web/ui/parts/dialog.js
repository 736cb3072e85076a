// Dialogs, and short messages that go away.

import { h, patch } from "../core/dom.js";
import { notice } from "./basics.js";

export function field(label, properties, help) {
  const input = h("input", { autocomplete: "off", spellcheck: "false", ...properties });
  return h("div.field", h("label", h("span", label), input), help && h("small", help));
}

/** `submit` gets the form's values. If it fails, the dialog stays and shows why. */
export function openDialog({ title, body, confirm, isDangerous, submit }) {
  const error = h("div");
  const button = confirm && h("button", { class: isDangerous ? "danger" : "primary" }, confirm);
  const onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (failure) {
      patch(error, notice("bad", "That did not work", failure.message));
      button.disabled = false;
      (form.querySelector("input") ?? button).focus();
    }
  };
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const form = h("form.stack", { onsubmit }, h("h2", title), body, error, h("div.buttons", close, button));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (!isDangerous && !form.querySelector("input")) button?.focus();
}

/** Its style says how long it stays. */
export function toast(tone, ...content) {
  const element = h("div.toast", { class: tone, onanimationend: () => element.remove() }, ...content);
  document.querySelector(".toasts").append(element);
}
