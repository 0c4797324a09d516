// Modal questions. Each gives null if it is cancelled.

import { button, fill, h } from "../dom.js";
import { busy, failed } from "./states.js";

/** @template T @param {string} title @param {(end: (result: T | null) => void) => Child} content @returns {Promise<T | null>} */
export function dialog(title, content) {
  return new Promise((resolve) => {
    const element = h("dialog", { "aria-label": title, onclose: () => end(null) });
    /** @param {T | null} result */
    function end(result) {
      resolve(result);
      element.close();
      element.remove();
    }
    const close = button("×", () => end(null), { class: "quiet close", "aria-label": "Close" });
    fill(element, h("h2", {}, title), content(end), close);
    document.body.append(element);
    element.showModal();
  });
}

/**
 * It stays open while `act` works, and shows why if that fails.
 * @param {string} title @param {Child} content @param {string} verb @param {() => Promise<unknown>} act
 * @returns {Promise<true | null>}
 */
export function confirmed(title, content, verb, act) {
  return dialog(title, (end) => {
    const state = h("div");
    const submit = h("button", { class: "primary" }, verb);
    /** @param {Event} event */
    async function onsubmit(event) {
      event.preventDefault();
      if (submit.disabled) return;
      submit.disabled = true;
      fill(state, busy("Working on it…"));
      try {
        await act();
        end(true);
      } catch (error) {
        fill(state, failed(error));
        submit.disabled = false;
      }
    }
    return h(
      "form",
      { class: "stack", onsubmit },
      content,
      state,
      h(
        "div",
        { class: "row end" },
        button("Cancel", () => end(null)),
        submit,
      ),
    );
  });
}

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);
