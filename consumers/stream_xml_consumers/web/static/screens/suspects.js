// The labels that an audit finds probably wrong, to keep or to correct.

import { Glance, Steps, unwanted } from "../answers.js";
import { finished, get, post } from "../api.js";
import { button, fill, h } from "../dom.js";
import { excerpt } from "../parts/document.js";
import { pickLabel } from "../parts/picker.js";
import { empty, load, section } from "../parts/states.js";
import { session } from "../session.js";

const SHOWN = 4;
const steps = new Steps();

/** @param {AbortSignal} left */
export function suspects(left) {
  const [stage, done] = [h("div", { tabindex: -1 }), h("div")];
  const glance = new Glance();
  /** @type {Suspect[]} */
  let open = [];

  function fetchSuspects(again = false) {
    load(stage, "Checking each label against models that have not seen it. It may take a few minutes…", async () => {
      const { state } = again ? await post("suspects") : await get("suspects");
      if (state === "idle" || state === "failed")
        return empty(
          "Not checked yet",
          "Slips happen. A check finds the labels that disagree with the rest.",
          check("Check the labels"),
        );
      const answered = new Set(unwanted());
      open = (await finished("suspects", left)).suspects.filter(({ document }) => !answered.has(document.id));
      return list();
    });
  }

  const check = (/** @type {string} */ text) => button(text, () => fetchSuspects(true));
  const list = () =>
    open.length
      ? h("ul", { class: "list" }, open.slice(0, SHOWN).map(item))
      : empty("No label looks wrong", "None is left from the last check.", check("Check again"));

  /** @param {Suspect} suspect @param {string[]} labels those that hold */
  function settle(suspect, labels) {
    if (!glance.isOver) return;
    const denied = session.isMulti
      ? [...suspect.labels, ...suspect.suggested].filter((label) => !labels.includes(label))
      : [];
    const summary = `${labels === suspect.labels ? "Kept" : "Changed to"} ${labels.join(", ") || "no label"}.`;
    steps.add([[suspect.document, { labels, not_labels: denied }]], summary);
    open = open.filter((other) => other !== suspect);
    const undo = () => (steps.undo(), restore(suspect), open.unshift(suspect), fill(done), fill(stage, list()));
    fill(
      done,
      h("p", { class: "done", role: "status" }, h("bdi", {}, summary), button("Undo", undo, { class: "quiet" })),
    );
    glance.start();
    if (open.length) fill(stage, list());
    else fetchSuspects();
    stage.focus();
  }

  /** A correction of one's own answer is final, so to take it back is to say the old label again. @param {Suspect} suspect */
  const restore = ({ document, labels }) => labels.length && new Steps().add([[document, { labels }]], "");

  /** @param {Suspect} suspect */
  function item(suspect) {
    const { labels, suggested } = suspect;
    const other = async () => {
      const choice = await pickLabel("Which label is it?", { adds: "label" });
      if (choice) settle(suspect, [choice.label]);
    };
    return h(
      "li",
      { class: "tall" },
      excerpt(suspect.document),
      h("small", { class: "soft" }, suspect.why),
      h(
        "div",
        { class: "row" },
        button(suggested.length ? `Change to ${suggested.join(", ")}` : "Remove the label", () =>
          settle(suspect, suggested),
        ),
        labels.length > 0 && button(`Keep ${labels.join(", ")}`, () => settle(suspect, labels)),
        !session.isMulti && button("Other…", other, { class: "quiet" }),
      ),
    );
  }

  fetchSuspects();
  return section("Labels that may be wrong", "The likeliest mistakes come first.", done, stage);
}
