// How good the model is, and what can be done with it.

import { get, pause } from "../api.js";
import { bar, counted, fill, h, number, percent } from "../dom.js";
import { busy, empty, load, section, segments } from "../parts/states.js";
import { recall, remember, session } from "../session.js";
import { curve } from "./curve.js";
import { download } from "./download.js";
import { suspects } from "./suspects.js";
import { tryText } from "./try-text.js";

/** @type {[number, string][]} */
const TARGETS = [0.8, 0.9, 0.95, 0.99].map((target) => [target, percent(target)]);

/** @type {View} */
export function qualityScreen(root, _, left) {
  const [state, automated, accuracy, progress, weak] = [
    h("div"),
    h("div", { class: "stack" }),
    h("div", { class: "stack" }),
    h("div"),
    h("div"),
  ];
  const file = download();
  let precision = recall("precision", 0.9);
  let asked = 0;

  function refresh() {
    const own = ++asked;
    load(state, null, async () => {
      const quality = await get("quality", { precision });
      if (own !== asked) return null;
      fill(automated, automation(quality));
      fill(accuracy, overall(quality));
      fill(
        progress,
        quality.curve.length > 1
          ? curve(quality.curve)
          : empty("No curve yet", "It gains a point each time that the answers given here have grown by a fifth."),
      );
      fill(weak, weakLabels(quality));
      file.offer(quality.automation);
      if (quality.is_updating) pause(2000).then(() => own === asked && !left.aborted && refresh());
      return (
        quality.is_updating &&
        (state.querySelector(".busy")?.textContent?.startsWith("Learning")
          ? state.firstChild
          : busy("Learning from the newest answers. These figures will change."))
      );
    });
  }

  const target = segments(
    "Precision",
    TARGETS,
    precision,
    (value) => (remember("precision", (precision = value)), refresh()),
  );
  for (const each of [automated, accuracy]) fill(each, busy("Measuring…"));
  fill(
    root,
    h(
      "div",
      { class: "stack" },
      h("div", { class: "row between" }, h("h1", {}, "How good is it?"), state),
      h(
        "div",
        { class: "columns" },
        section(
          "What it can tag alone",
          null,
          h("div", { class: "row about" }, h("span", { class: "soft" }, "If its tags must be right"), target),
          automated,
        ),
        section("How often its best guess is right", null, accuracy),
      ),
      h(
        "div",
        { class: "columns" },
        section("As the answers have come", "How often its best guess was right, with the likely range.", progress),
        h("div", { class: "stack" }, file.element, tryText()),
      ),
      h(
        "div",
        { class: "columns" },
        section("Weak labels", "Counted on the answered documents, which are mostly the hard ones.", weak),
        suspects(left),
      ),
    ),
  );
  refresh();
}

/** @param {Estimate} estimate */
const range = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

/** @param {Estimate} estimate @param {string} what */
const headline = (estimate, what) => [
  h(
    "p",
    {},
    h("strong", { class: "huge" }, percent(estimate.value)),
    h("span", { class: "soft" }, ` ${what}, likely ${range(estimate)}`),
  ),
  bar(estimate.value, { class: "bar thick" }),
];

/** @param {Assessment} quality */
function automation({ automation: { target, share, precision, needed, is_within_reach } }) {
  if (share && precision) {
    return [
      headline(share, "of documents"),
      h(
        "p",
        { class: "soft" },
        `Of those tags, about ${percent(precision.value)} are right (${range(precision)}). It leaves the other documents to you.`,
      ),
    ];
  }
  return [
    h("p", {}, h("strong", { class: "huge soft" }, "Not yet")),
    h(
      "p",
      { class: "soft" },
      `The answers so far cannot show that ${percent(target)} of its tags would be right. It takes ${is_within_reach ? "about" : "at least"} ${number(needed)} more. `,
      h("a", { href: "#label" }, "Go on labelling"),
      ".",
    ),
  ];
}

/** @param {Assessment} quality */
function overall({ accuracy, judged }) {
  const { labelled, documents } = session.overview;
  const basis = h(
    "p",
    { class: "soft about" },
    `${number(labelled)} of ${counted(documents, "document")} have a label.`,
  );
  if (!accuracy)
    return [
      basis,
      h("p", {}, h("strong", { class: "huge soft" }, "Too early")),
      h("p", { class: "soft" }, "It takes about 60 answers to tell."),
    ];
  return [
    basis,
    headline(accuracy, "of the time"),
    h(
      "p",
      { class: "soft" },
      `Estimated from ${counted(judged, "answer")}, each hidden from the model that it tested. It can be too low if you answered only hard documents, so `,
      h("a", { href: "#label?random" }, "label a random sample"),
      ".",
    ),
  ];
}

/** @param {Assessment} quality */
function weakLabels({ weak_labels: labels, accuracy }) {
  if (!labels.length)
    return accuracy
      ? empty("None stands out", "No label has been missed more than once.")
      : empty("Too early", "They show once each label has a few answers.");
  const rows = labels.map(({ label, documents, missed, taken_for }) => {
    const others = Object.entries(taken_for).map(([other, count]) => `${other} (${count})`);
    return h(
      "li",
      {},
      h(
        "div",
        { class: "what" },
        h("bdi", { class: "name" }, label),
        h(
          "small",
          { class: "soft" },
          `Missed ${missed} of ${documents}.`,
          others.length > 0 && ` Taken for ${others.join(", ")}.`,
        ),
      ),
      h(
        "a",
        {
          class: "button quiet",
          href: `#many?${new URLSearchParams({ label })}`,
          "aria-label": `Label more: ${label}`,
        },
        "Label more",
      ),
    );
  });
  return h("ul", { class: "list" }, rows);
}
