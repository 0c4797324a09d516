// Whether the answers are safe, in the header. What needs attention goes above the screen.

import { inWords } from "../answers.js";
import { button, byId, counted, fill, h } from "../dom.js";
import { flush, parcels, put } from "../outbox.js";
import { session } from "../session.js";

let shown = "";

export function drawStatus() {
  const { trouble } = session;
  const all = parcels();
  const refused = all.filter((parcel) => parcel.refusal);
  const unsent = all.length - refused.length;
  const saving = byId("saving");
  saving.className = trouble || refused.length ? "off" : unsent ? "on-its-way" : "safe";
  saving.textContent =
    trouble || refused.length ? (all.length ? `${all.length} not saved` : "Offline") : unsent ? "Saving" : "All saved";

  // A screen reader says the notices whenever they are drawn.
  if (shown === (shown = JSON.stringify([trouble?.message, refused]))) return;
  const kept = " This browser keeps your answers, and sends them as soon as it can.";
  fill(
    byId("notices"),
    trouble &&
      h(
        "p",
        { class: "notice" },
        h("span", {}, trouble.message, kept),
        !trouble.isPassing && button("Reload", () => location.reload()),
      ),
    refused.map(({ key, events, refusal }) =>
      h(
        "p",
        { class: "notice bad" },
        h(
          "span",
          {},
          `${events.length > 1 ? counted(events.length, "answer") : `Your answer “${inWords(events[0])}”`} could not be saved. ${refusal}`,
        ),
        h(
          "span",
          { class: "row tight" },
          button("Try again", () => (put(key, { events }), flush())),
          button("Discard", () => put(key, null)),
        ),
      ),
    ),
  );
}
