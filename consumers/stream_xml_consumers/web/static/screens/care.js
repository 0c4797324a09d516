// Looking after the model: its taxonomy, its sources, and the answers that it holds back.

import { inWords } from "../answers.js";
import { get, post, SLOW } from "../api.js";
import { announce, bar, button, counted, fill, h, number, percent } from "../dom.js";
import { confirmed } from "../parts/dialogs.js";
import { excerpt } from "../parts/document.js";
import { empty, load, section } from "../parts/states.js";
import { session } from "../session.js";
import { taxonomy } from "./taxonomy.js";

const RELEARNS = "The model then learns again from the documents that it retains.";

/** @type {View} */
export function careScreen(root) {
  const [sources, held] = [h("div"), h("div")];

  function refresh() {
    load(sources, sources.firstChild ? null : "Counting the answers…", async () => {
      const found = await get("sources");
      const runs = found.sources.filter((each) => each.held);
      fill(
        held,
        runs.length
          ? runs.map((source) => run(source, found.held))
          : empty("Nothing is held", "Every answer has been learned."),
      );
      return found.sources.length
        ? table(found.sources)
        : empty("Nobody has answered yet", "Each person, file and program will be listed here.");
    });
  }

  /** @param {string} verb @param {string} what @param {string} effect @param {object} change @param {Child} [text] */
  function action(verb, what, effect, change, text = verb) {
    async function act() {
      if (
        !(await confirmed(`${verb} ${what}?`, h("p", {}, `${effect} ${RELEARNS}`), verb, () =>
          post("answers", change, SLOW),
        ))
      )
        return;
      announce("Done.");
      refresh();
      labels.refresh();
    }
    return button(text, act, { class: "quiet", "aria-label": `${text}: ${what}` });
  }

  /** @param {Source[]} all */
  function table(all) {
    const rows = all.map(({ source, counts, undone, reliability }) => {
      const from = (/** @type {number} */ count) => `${counted(count, "answer")} from ${nameOf(source)}`;
      return h(
        "tr",
        {},
        h(
          "th",
          { scope: "row" },
          h("bdi", {}, nameOf(source)),
          source === session.person && h("span", { class: "soft" }, " (you)"),
        ),
        h("td", { class: "figure" }, number(counts)),
        h(
          "td",
          {},
          reliability === null
            ? h("span", { class: "soft" }, "too few")
            : h("span", { class: "row tight" }, bar(reliability), percent(reliability)),
        ),
        h(
          "td",
          { class: "figure" },
          counts > 0 &&
            action("Undo", from(counts), "They stop counting, and you can restore them later.", {
              action: "undo",
              source,
            }),
          undone > 0 &&
            action("Restore", from(undone), "They count again.", { action: "restore", source, status: "undone" }),
        ),
      );
    });
    const head = h(
      "tr",
      {},
      h("th", {}, "Source"),
      h("th", { class: "figure" }, "Answers"),
      h("th", {}, "Reliability"),
      h("th", {}, h("span", { class: "unseen" }, "Actions")),
    );
    return h("table", {}, h("thead", {}, head), h("tbody", {}, rows));
  }

  /** @param {Source} source @param {HeldAnswer[]} answers */
  function run({ source, held: count }, answers) {
    /** @param {string} what @param {object} which */
    const choices = (what, which, all = "") => [
      action("Release", what, "The model takes that as right.", { action: "restore", ...which }, `Release${all}`),
      action("Drop", what, "The model never learns that.", { action: "undo", ...which }, `Drop${all}`),
    ];
    const title = `${counted(count, "answer")} from ${nameOf(source)}`;
    const items = answers
      .filter((each) => each.source === source)
      .map(({ arrival, says, document }) =>
        h(
          "li",
          {},
          h("div", { class: "what" }, excerpt(document), h("small", { class: "soft" }, `Says: ${inWords(says)}`)),
          choices("this answer", { arrivals: [arrival] }),
        ),
      );
    return [
      h(
        "div",
        { class: "notice" },
        h("bdi", {}, title),
        h("span", { class: "row tight" }, choices(title, { source, status: "held" }, " all")),
      ),
      items.length > 0 && h("ul", { class: "list scrolls" }, items),
    ];
  }

  const labels = taxonomy(refresh);
  const others = [
    section("Sources", "Reliability is the estimated share of a source’s recent answers that are right.", sources),
    section("Held answers", "A run of answers that plainly contradicts the model waits here, unlearned.", held),
  ];
  fill(
    root,
    h(
      "div",
      { class: "stack" },
      h("h1", {}, "Look after it"),
      h("div", { class: "columns top-aligned" }, labels.element, h("div", { class: "stack" }, others)),
    ),
  );
  refresh();
}

/** @param {string} source */
const nameOf = (source) => (source === "audit-sample" ? "Random samples" : source || "Files and unnamed events");
