// Builds elements. Text only ever becomes a text node, so no document or label can be read as markup.

/** @param {Child} children @returns {(Node | string)[]} */
const flat = (children) => (Array.isArray(children) ? children.flatMap(flat) : children ? [children] : []);

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child} children */
function built(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") ? value != null : value !== false && value != null)
      element.setAttribute(name, String(value));
  }
  element.append(...flat(children));
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes} attributes @param {Child[]} children */
export const h = (tag, attributes = {}, ...children) => built(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replaces an element's content. If that had the focus, its successor with the same `name` gets it.
 * @param {Element} element @param {Child[]} children
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement?.getAttribute("name") : null;
  element.replaceChildren(...flat(children));
  /** @type {HTMLElement | null} */ (
    focused ? element.querySelector(`[name="${CSS.escape(focused)}"]`) : null
  )?.focus();
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Child} content @param {(event: MouseEvent) => unknown} onclick @param {Attributes} attributes */
export const button = (content, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, content);

/** @param {string} name */
export const key = (name) => h("kbd", { "aria-hidden": true }, name);

/** For screen readers. @param {string} text */
export const announce = (text) => (byId("spoken").textContent = text);

/** @param {number} share @param {Attributes} attributes */
export function bar(share, attributes = {}) {
  const filled = h("span");
  filled.style.width = `${100 * share}%`;
  return h("span", { class: "bar", "aria-hidden": true, ...attributes }, filled);
}

/** Only certainty is written as 100%. @param {number} share */
export const percent = (share) =>
  share > 0.99 && share < 1 ? "99%" : share < 0.005 && share > 0 ? "<1%" : `${Math.round(100 * share)}%`;

/** @param {number} count */
export const number = (count) => count.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;
