// What the model says of any text. Nothing is learned or kept.

import { pause, post } from "../api.js";
import { bar, h, percent } from "../dom.js";
import { load, section } from "../parts/states.js";

export function tryText() {
  const result = h("div", { "aria-live": "polite" });
  const input = h("textarea", {
    rows: 2,
    dir: "auto",
    "aria-label": "A text to try",
    placeholder: "Type or paste a document",
    oninput,
  });

  async function oninput() {
    const text = input.value;
    await pause(200);
    if (text === input.value)
      load(
        result,
        null,
        async () => text.trim() && ranking(await post("predict", { text }, { query: { top_k: 3, explain: true } })),
      );
  }

  return section("Try any text", null, h("div", { class: "stack about" }, input, result));
}

/** @param {Routes["predict"]} prediction */
function ranking({ labels, assigned }) {
  const rows = labels.map(({ label, score, words = [] }) =>
    h(
      "li",
      {},
      h(
        "div",
        { class: "what" },
        h("bdi", { class: "name" }, label),
        words.length > 0 &&
          assigned.includes(label) &&
          h("small", { class: "soft" }, `because of: ${words.join(", ")}`),
      ),
      bar(score),
      h("span", { class: "figure" }, percent(score)),
    ),
  );
  return [
    !assigned.length && h("p", { class: "soft" }, "The model would not tag this text."),
    h("ul", { class: "list" }, rows),
  ];
}
