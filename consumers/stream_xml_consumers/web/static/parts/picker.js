// A search box over a list of labels. While the box is empty, the list has what its owner offers.

import { newPaths } from "../answers.js";
import { failureOf, get } from "../api.js";
import { bar, counted, fill, h, key, number, percent } from "../dom.js";
import { session } from "../session.js";
import { dialog } from "./dialogs.js";
import { labelName } from "./document.js";

const MOST_FOUND = 8;
let made = 0;

/** @param {string} text */
const plain = (text) =>
  text
    .toLowerCase()
    .replace(/[\s_>-]+/g, " ")
    .trim();

export class Picker {
  /** @type {Choice[]} */
  offered = [];
  /** @type {Choice[]} */
  shown = [];
  /** @type {Set<string> | null} If there is one, the labels have tick boxes. */
  ticked = null;
  active = -1;
  onMove = () => {};
  #id = `picker-${++made}`;
  /** @type {Promise<void>} */
  #searching = Promise.resolve();
  #note = h("p", { class: "soft note", role: "status" });
  #list = h("div", { id: this.#id, class: "choices", role: "listbox", "aria-label": "Labels" });

  /** @param {(choice: Choice) => void} choose @param {{adds?: "label" | "branch", isNumbered?: boolean, only?: (choice: Choice) => boolean}} options */
  constructor(choose, { adds, isNumbered = false, only = () => true } = {}) {
    this.choose = (/** @type {Choice} */ choice) => {
      if (choice.isNew && choice.path.length > 1) newPaths.add(choice.label);
      choose(choice);
    };
    this.isNumbered = isNumbered;
    this.only = only;
    this.adds = adds === "label" && session.overview.has_closed_labels ? undefined : adds;
    this.input = h("input", {
      type: "text",
      class: "search",
      role: "combobox",
      "aria-label": "Search the labels",
      "aria-controls": this.#id,
      "aria-autocomplete": "list",
      placeholder: this.adds ? `Type to find or add a ${this.adds}` : "Type to find a label",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      maxlength: 200,
      oninput: () => (this.#searching = this.#search()),
      onkeydown: (event) => this.#press(event),
    });
    this.element = h("div", { class: "picker" }, this.input, this.#list, this.#note);
  }

  get query() {
    return this.input.value.trim();
  }

  /** @returns {Choice | undefined} */
  get current() {
    return this.shown[this.active];
  }

  /** Ends any search. @param {Choice[]} choices @param {number} active */
  offer(choices, active) {
    this.input.value = "";
    this.#show((this.offered = choices), active, "");
  }

  draw() {
    fill(
      this.#list,
      this.shown.map((choice, place) => this.#option(choice, place)),
    );
    this.#list.hidden = !this.shown.length;
    this.#list.ariaMultiSelectable = String(Boolean(this.ticked));
    this.input.ariaExpanded = String(!this.#list.hidden);
    if (this.current) this.input.setAttribute("aria-activedescendant", `${this.#id}-${this.active}`);
    else this.input.removeAttribute("aria-activedescendant");
    this.onMove();
  }

  /** @param {Choice[]} choices @param {number} active @param {string} note */
  #show(choices, active, note) {
    this.shown = choices;
    this.active = active;
    this.#note.textContent = note;
    this.draw();
  }

  /** @param {Choice} choice @param {number} place */
  #option(choice, place) {
    const isTicked = this.ticked?.has(choice.label) ?? false;
    const attributes = {
      id: `${this.#id}-${place}`,
      class: place === this.active ? "choice active" : "choice",
      role: "option",
      "aria-selected": this.ticked ? isTicked : place === this.active,
      onmousedown: (/** @type {Event} */ event) => event.preventDefault(), // the box keeps the focus
      onclick: () => this.choose(choice),
    };
    return h(
      "div",
      attributes,
      this.isNumbered && !this.query && place < 9 && key(String(place + 1)),
      this.ticked && h("span", { class: isTicked ? "tick on" : "tick" }),
      h(
        "span",
        { class: "what" },
        choice.isNew
          ? h("span", { class: "name" }, "Add “", labelName(choice), `” as a new ${this.adds}`)
          : labelName(choice),
        choice.description && h("small", { class: "soft" }, choice.description),
      ),
      Boolean(choice.children) && h("span", { class: "chip" }, "branch"),
      choice.score != null && [bar(choice.score), h("span", { class: "figure" }, percent(choice.score))],
    );
  }

  async #search() {
    const { query } = this;
    if (!query) return this.#show(this.offered, -1, "");
    const { nodes, total, note } = await get("taxonomy", { search: query, count: MOST_FOUND }).then(
      (found) => ({ ...found, note: "" }),
      (error) => {
        const nodes = this.offered.filter((choice) => plain(choice.label).includes(plain(query)));
        return { nodes, total: 0, note: `${failureOf(error).message} Only the suggestions were searched.` };
      },
    );
    if (query !== this.query) return;
    const exists = nodes.some(({ path }) => [path.join(" "), path.at(-1) ?? ""].map(plain).includes(plain(query)));
    const added = this.adds && !exists ? [{ label: query, path: query.split(" > "), isNew: true }] : [];
    const choices = [...nodes.filter(this.only), ...added];
    const more =
      total > nodes.length ? `${counted(total, "label")} match. These are the closest ${number(nodes.length)}.` : "";
    this.#show(choices, 0, note || more || (choices.length ? "" : "No label matches."));
  }

  /** @param {KeyboardEvent} event */
  async #press(event) {
    const { query, shown } = this;
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      this.active =
        event.key === "ArrowDown"
          ? (this.active + 1) % shown.length
          : (this.active < 1 ? shown.length : this.active) - 1;
      this.draw();
      this.#list.children[this.active]?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Escape" && query) {
      event.preventDefault();
      this.offer(this.offered, -1);
    } else if (event.key === "Enter" && (query || !this.isNumbered)) {
      event.preventDefault();
      await this.#searching; // a quick typist's Enter comes before the labels do
      if (query === this.query && this.current && !event.repeat) this.choose(this.current);
    }
  }
}

/**
 * Asks for a label in a dialog.
 * @param {string} title @param {{adds?: "label" | "branch", only?: (choice: Choice) => boolean, first?: Choice[]}} options
 * @returns {Promise<Choice | null>}
 */
export function pickLabel(title, { first = [], ...options } = {}) {
  return dialog(title, (end) => {
    const picker = new Picker(end, options);
    picker.offer(first, -1);
    get("taxonomy", { count: 100 }).then(
      ({ nodes }) => picker.query || picker.offer([...first, ...nodes.filter(picker.only)], -1),
      () => {}, // a search will say why
    );
    return picker.element;
  });
}
