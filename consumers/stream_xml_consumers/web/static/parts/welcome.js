// What is asked before the work starts: the token, if the server has one, and the person's name.

import { failureOf, pause, token } from "../api.js";
import { byId, counted, fill, h, number } from "../dom.js";
import { recall, refreshOverview, remember, session } from "../session.js";
import { confirmed, field } from "./dialogs.js";
import { busy, empty, failed, segments } from "./states.js";

const nameBox = () =>
  h("input", {
    type: "text",
    required: true,
    maxlength: 100,
    pattern: ".*\\S.*",
    autocomplete: "name",
    value: session.person,
  });

/** @param {string} title @param {Child} about @param {string} label @param {HTMLInputElement} input @returns {Promise<string>} */
function ask(title, about, label, input) {
  return new Promise((resolve) => {
    const onsubmit = (/** @type {Event} */ event) => (event.preventDefault(), resolve(input.value.trim()));
    fill(
      byId("screen"),
      h(
        "form",
        { class: "panel welcome stack", onsubmit },
        h("h1", {}, title),
        about,
        field(label, input),
        h("button", { class: "primary" }, "Start"),
      ),
    );
    input.focus();
  });
}

/** Returns whether the page can be used here. */
export async function welcome() {
  fill(byId("screen"), busy("Connecting…"));
  while (!session.overview) {
    const failure = await refreshOverview().then(() => null, failureOf);
    if (failure?.status === 401 || (failure?.status === 403 && token.get())) {
      const refusal = failure.status === 401 ? "That is not the right token." : failure.message;
      const about = [
        h("p", { class: "soft" }, "Ask whoever runs it. This tab keeps it until you close it."),
        token.get() && failed(refusal),
      ];
      token.set(
        await ask(
          "This server needs its token",
          about,
          "Token",
          h("input", { type: "password", required: true, pattern: "[ -~]+" }),
        ),
      );
    } else if (failure?.isPassing) {
      fill(byId("screen"), busy(`${failure.message} Trying again…`));
      await pause(1500);
    } else if (failure) {
      fill(
        byId("screen"),
        h("h1", { class: "unseen" }, "stream-xml"),
        empty("Nothing can be labelled here", failure.message),
      );
      return false;
    }
  }
  if (!session.person) {
    const { documents, labelled } = session.overview;
    const about = [
      h(
        "p",
        {},
        `There are ${counted(documents, "document")} here, and ${labelled ? number(labelled) : "none"} of them have a label. You answer the few that teach the model most, and it tags the rest.`,
      ),
      h("p", { class: "soft" }, "Your name goes with your answers, so that colleagues get different questions."),
    ];
    setPerson(await ask("Teach it to tag your documents", about, "Your name", nameBox()));
  }
  return true;
}

/** @param {string} name */
function setPerson(name) {
  remember("person", (session.person = name));
  byId("person").textContent = name;
}

export const applyTheme = () => (document.documentElement.style.colorScheme = recall("theme", "light dark"));

export function preferences() {
  const name = nameBox();
  const themes = /** @type {[string, string][]} */ ([
    ["light dark", "As the device"],
    ["light", "Light"],
    ["dark", "Dark"],
  ]);
  const theme = segments(
    "Appearance",
    themes,
    recall("theme", "light dark"),
    (value) => (remember("theme", value), applyTheme()),
  );
  confirmed("You", [field("Your name", name), theme], "Save", async () => setPerson(name.value.trim()));
}
