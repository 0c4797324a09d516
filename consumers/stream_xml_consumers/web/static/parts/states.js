// What stands in for content: while it loads, if there is none, and if it has failed.

import { failureOf, pause } from "../api.js";
import { button, fill, h } from "../dom.js";

/** @param {string} text */
export const busy = (text) => h("p", { class: "busy", role: "status" }, text);

/** @param {string} title @param {Child} text @param {Child[]} actions */
export const empty = (title, text, ...actions) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, text), h("div", { class: "row" }, actions));

/** @param {unknown} error @param {() => unknown} [retry] */
export const failed = (error, retry) =>
  h(
    "div",
    { class: "notice bad", role: "alert" },
    h("span", {}, failureOf(error).message),
    retry && button("Try again", retry),
  );

/** @param {string} title @param {Child} about @param {Child[]} content */
export const section = (title, about, ...content) =>
  h("section", { class: "panel" }, h("h2", {}, title), about && h("p", { class: "soft about" }, about), content);

/** @type {WeakMap<Element, object>} */
const newest = new WeakMap();

/**
 * Fills an element with what `make` gives, unless it has been asked again since. A passing failure is retried.
 * @param {Element} element @param {string | null} waiting null keeps what is there meanwhile @param {() => Promise<Child>} make
 * @returns {Promise<void>}
 */
export async function load(element, waiting, make) {
  const ticket = {};
  const isCurrent = () => newest.get(element) === ticket;
  newest.set(element, ticket);
  if (waiting) fill(element, busy(waiting));
  try {
    const content = await make();
    if (isCurrent()) fill(element, content);
  } catch (error) {
    if (!isCurrent()) return;
    const { isPassing, message } = failureOf(error);
    if (!isPassing)
      return fill(
        element,
        failed(error, () => load(element, waiting, make)),
      );
    fill(element, busy(`${message} Trying again…`));
    await pause(2000);
    if (isCurrent() && element.isConnected) load(element, null, make);
  }
}

/**
 * One of a few, as radio buttons.
 * @template T @param {string} name @param {[T, string][]} options @param {T} chosen @param {(value: T) => unknown} choose
 */
export function segments(name, options, chosen, choose) {
  const radios = options.map(([value, text]) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name, checked: value === chosen, onchange: () => choose(value) }),
      h("span", {}, text),
    ),
  );
  return h("div", { class: "segments", role: "radiogroup", "aria-label": name }, radios);
}
