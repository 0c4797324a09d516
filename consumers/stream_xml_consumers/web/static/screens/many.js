// Many documents at once: those that the model puts under one label, that a search finds, or that form a group.

import { Glance, Steps, unwanted } from "../answers.js";
import { finished, get, post } from "../api.js";
import { announce, button, counted, fill, h, hasKeyboard, key, number, percent } from "../dom.js";
import { facts, labelName, marked, textOf } from "../parts/document.js";
import { pickLabel } from "../parts/picker.js";
import { empty, load, segments } from "../parts/states.js";
import { session } from "../session.js";

/** @typedef {{label?: string, search?: string, group?: number}} Wanted */

const LONG = 280; // characters, past which a text is folded
const steps = new Steps();

/** @type {View} */
export function manyScreen(root, query, left) {
  const [tools, stage, done] = [h("div", { class: "tools" }), h("div"), h("div")];
  const glance = new Glance();
  /** @type {Wanted} */
  let wanted = {};
  /** @type {Choice | null} What the person has called the documents of a search or a group. */
  let named = null;
  /** @type {string[]} */
  let words = [];
  /** @type {{batch: Batch, unticked: Set<string>, wanted: Wanted}[]} As each was when it was answered. */
  const answered = [];

  /** @param {Wanted} next @param {string[]} telling */
  function begin(next, telling = []) {
    [wanted, named, words] = [next, null, telling];
    fetchBatch();
  }

  function fetchBatch() {
    load(stage, "Gathering documents…", async () => {
      const batch = await post("batch", { source: session.person, ...wanted, skip: unwanted() });
      return batch.documents.length ? form({ ...batch, label: batch.label ?? named }, new Set()) : nothing(wanted);
    });
  }

  /** @param {Batch} batch @param {Set<string>} unticked */
  function form(batch, unticked) {
    const { documents } = batch;
    const [heading, submit] = [h("h2"), h("button", { class: "primary" })];
    const boxes = documents.map(({ id }) =>
      h("input", { type: "checkbox", checked: !unticked.has(id), onchange: draw }),
    );
    const isByLabel = wanted.search === undefined && wanted.group === undefined;

    function draw() {
      const count = boxes.filter((box) => box.checked).length;
      fill(
        heading,
        batch.label
          ? ["Are these all ", h("span", { class: "pill" }, labelName(batch.label)), "?"]
          : "What should these be called?",
      );
      fill(
        submit,
        h(
          "span",
          {},
          !batch.label ? "Choose their label" : count ? `Accept ${number(count)}` : "None of them is",
          batch.label && count > 0 && count < boxes.length && `, reject ${boxes.length - count}`,
        ),
        key("↵"),
      );
    }

    async function rename() {
      const choice = await pickLabel(
        isByLabel ? "Which label do you want to work on?" : "What should these be called?",
        { adds: isByLabel ? undefined : "label" },
      );
      if (choice && isByLabel) return begin({ label: choice.label });
      batch.label = named = choice ?? named;
      draw();
      glance.start();
    }

    /** @param {boolean} isSkipped */
    function answer(isSkipped) {
      if (!glance.isOver) return;
      if (!batch.label && !isSkipped) return rename();
      const labels = [batch.label?.label ?? ""];
      const count = boxes.filter((box) => box.checked).length;
      const summary = isSkipped
        ? `Skipped ${counted(documents.length, "document")}.`
        : `Labelled ${counted(count, "document")} as “${labels[0]}”.`;
      steps.add(
        documents.map((card, place) => [
          card,
          isSkipped ? null : boxes[place].checked ? { labels } : { not_labels: labels },
        ]),
        summary,
      );
      answered.push({
        batch,
        wanted,
        unticked: new Set(documents.filter((_, place) => !boxes[place].checked).map(({ id }) => id)),
      });
      drawDone();
      fetchBatch();
    }

    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
      const place = boxes.findIndex((box) => box === event.target);
      if (place < 0 || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
      event.preventDefault();
      if (event.key !== "Enter") boxes[place + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
      else if (!event.repeat) answer(false);
    }

    function toggleAll() {
      const tick = boxes.every((box) => !box.checked);
      for (const box of boxes) box.checked = tick;
      draw();
    }

    draw();
    glance.start();
    requestAnimationFrame(() => {
      scrollTo(0, 0);
      if (hasKeyboard() && !document.activeElement?.matches("input")) boxes[0].focus({ preventScroll: true });
      announce(`${heading.textContent} ${counted(documents.length, "document")}.`);
    });
    return h(
      "form",
      { class: "panel batch", onkeydown, onsubmit: (event) => (event.preventDefault(), answer(false)) },
      h(
        "div",
        { class: "row between head" },
        h(
          "div",
          {},
          heading,
          h(
            "p",
            { class: "soft" },
            batch.label?.description && `${batch.label.description} · `,
            "Untick any that ",
            batch.label ? "are not." : "do not belong.",
            isByLabel && " The least likely come last.",
          ),
        ),
        (isByLabel || batch.label) && button("Another label", rename),
      ),
      h(
        "ul",
        {},
        documents.map((card, place) => row(card, boxes[place], words, isByLabel ? batch.label : null)),
      ),
      h(
        "div",
        { class: "actions" },
        submit,
        button("Tick or untick all", toggleAll),
        h("span", { class: "soft small keys" }, key("↑ ↓"), " move ", key("space"), " untick"),
        button("Skip these", () => answer(true), { class: "quiet apart" }),
      ),
    );
  }

  function undo() {
    const last = answered.pop();
    if (!last || !steps.undo()) return;
    wanted = last.wanted;
    drawDone();
    load(stage, null, async () => form(last.batch, last.unticked));
  }

  function drawDone() {
    fill(
      done,
      answered.length > 0 &&
        h(
          "p",
          { class: "done", role: "status" },
          h("bdi", {}, steps.list.at(-1)?.summary),
          button("Undo", undo, { name: "undo", class: "quiet" }),
        ),
    );
  }

  function bySearch() {
    const input = h("input", {
      type: "search",
      class: "search",
      "aria-label": "Words that the documents hold",
      placeholder: "Words that the documents hold",
      required: true,
      maxlength: 1000,
    });
    /** @param {Event} event */
    function onsubmit(event) {
      event.preventDefault();
      input.blur();
      begin({ search: input.value }, input.value.split(/\s+/));
    }
    fill(tools, h("form", { class: "row", role: "search", onsubmit }, input, h("button", {}, "Search")));
    load(stage, null, async () =>
      empty(
        "Start from a word",
        "Search for one that marks a kind of document, such as “refund”. Then give all that it finds one label.",
      ),
    );
  }

  function byGroup(again = false) {
    load(stage, "Looking for groups of similar documents that fit no label. It may take a minute…", async () => {
      if (again || ["idle", "failed"].includes((await get("groups")).state)) await post("groups");
      const { groups } = await finished("groups", left);
      const retry = button("Look again", () => byGroup(true));
      if (!groups.length)
        return empty("No group stands out", "The documents without a label are like those that have one.", retry);
      const open = (/** @type {Group} */ { group, words }) => (
        fill(
          tools,
          button("‹ All groups", () => (fill(tools), byGroup()), { class: "quiet" }),
        ),
        begin({ group }, words)
      );
      const tiles = groups.map((each) =>
        h(
          "li",
          {},
          button(
            [
              h("strong", { dir: "auto" }, each.words.join(", ") || "Alike in other ways"),
              h("span", { class: "soft" }, counted(each.documents, "document")),
            ],
            () => open(each),
            { class: "tile" },
          ),
        ),
      );
      return [
        h(
          "div",
          { class: "row between" },
          h(
            "p",
            { class: "soft" },
            "These documents are like each other, and unlike any label so far. Open a group to name it.",
          ),
          retry,
        ),
        h("ul", { class: "tiles" }, tiles),
      ];
    });
  }

  const ways = { label: () => begin({}), search: bySearch, group: () => byGroup() };
  const first = session.overview.labels ? "label" : "group";
  const chooser = segments(
    "Gather documents",
    /** @type {[keyof ways, string][]} */ ([
      ["label", "By label"],
      ["search", "By search"],
      ["group", "New groups"],
    ]),
    first,
    (way) => (fill(tools), ways[way]()),
  );
  addEventListener(
    "keydown",
    (event) =>
      event.key === "z" && (event.ctrlKey || event.metaKey) && !document.activeElement?.matches(".search") && undo(),
    { signal: left },
  );
  fill(
    root,
    h(
      "div",
      { class: "narrow stack" },
      h("div", { class: "row between" }, h("h1", {}, "Many at once"), chooser),
      tools,
      done,
      stage,
    ),
  );
  const label = query.get("label");
  if (label) begin({ label });
  else ways[first]();

  /** @param {Wanted} sought */
  function nothing({ label, search, group }) {
    if (search !== undefined)
      return empty("No more matches", "No document that still lacks a label has all of those words.");
    if (group !== undefined)
      return empty(
        "This group is done",
        "All of its documents have been answered.",
        button("All groups", () => (fill(tools), byGroup()), { class: "primary" }),
      );
    if (label)
      return empty(
        `No more documents look like “${label}”`,
        "A search may find some that the model has missed.",
        button("Let the model choose a label", () => begin({}), { class: "primary" }),
      );
    return empty(
      "The model has nothing to suggest",
      "Either every document is done, or it needs a few examples first.",
      h("a", { class: "button primary", href: "#label" }, "Label one at a time"),
    );
  }
}

/** @param {Card} card @param {HTMLInputElement} box @param {string[]} words @param {Choice | null} label */
function row(card, box, words, label) {
  const score = card.suggestions.find((each) => each.label === label?.label)?.score;
  const isLong = card.text.length > LONG;
  const text = h("span", { class: isLong ? "body folded" : "body", dir: "auto" }, marked(textOf(card), words));
  const unfold = button("More", () => (unfold.textContent = text.classList.toggle("folded") ? "More" : "Less"), {
    class: "quiet",
  });
  return h(
    "li",
    {},
    h(
      "label",
      {},
      box,
      h("span", { class: "what" }, text, facts(card)),
      score != null && h("span", { class: "figure soft" }, percent(score)),
    ),
    isLong && unfold,
  );
}
