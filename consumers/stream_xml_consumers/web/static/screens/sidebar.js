// Beside the question: how far the work has come, the last answers, and the keys.

import { bar, button, fill, h, key, number } from "../dom.js";
import { news, session } from "../session.js";

const SHOWN = 4;
const ENOUGH_TO_JUDGE = 100; // labelled documents

/** @param {import("../answers.js").Steps} steps @param {() => void} undo @param {AbortSignal} left */
export function sidebar(steps, undo, left) {
  const [progress, recent] = [h("section"), h("section")];

  function drawProgress() {
    const { labelled, documents } = session.overview;
    fill(
      progress,
      h(
        "p",
        {},
        h("strong", { class: "large" }, number(labelled)),
        h("span", { class: "soft" }, ` of ${number(documents)} labelled`),
      ),
      bar(labelled / Math.max(documents, 1)),
      h(
        "p",
        { class: "soft small" },
        labelled < ENOUGH_TO_JUDGE
          ? "You need not do them all. The model picks what teaches it most, and tags the rest."
          : ["See ", h("a", { href: "#quality", name: "quality" }, "how good it is"), ", and whether you can stop."],
      ),
    );
  }

  function draw() {
    const last = steps.list.slice(-SHOWN).reverse();
    const items = last.map(({ cards, summary }) =>
      h("li", {}, h("bdi", {}, summary), h("span", { class: "soft", dir: "auto" }, cards[0].text.slice(0, 100))),
    );
    fill(
      recent,
      h(
        "div",
        { class: "row between" },
        h("h2", {}, "Your last answers"),
        button(["Undo", key("←")], undo, { name: "undo", class: "quiet", disabled: !last.length }),
      ),
      last.length ? h("ol", { class: "recent" }, items) : h("p", { class: "soft small" }, "None yet."),
    );
  }

  const keys = [
    ["↵", "accept"],
    ["1–9", session.isMulti ? "tick a label" : "choose a label"],
    ["↑ ↓", "see the words behind each"],
    ["a–z", "search the labels"],
    ["/", "search for a number"],
  ].map(([name, meaning]) => [h("dt", {}, h("kbd", {}, name)), h("dd", {}, meaning)]);
  news.addEventListener("overview", drawProgress, { signal: left });
  drawProgress();
  return {
    element: h(
      "div",
      { class: "side" },
      progress,
      recent,
      h("section", { class: "keys" }, h("h2", {}, "Keys"), h("dl", {}, keys)),
    ),
    draw,
  };
}
