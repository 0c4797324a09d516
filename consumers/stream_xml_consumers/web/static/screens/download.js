// The person's own file, with the tags filled in.

import { finished, post, taggedFile } from "../api.js";
import { fill, h, percent } from "../dom.js";
import { field } from "../parts/dialogs.js";
import { busy, failed, section } from "../parts/states.js";
import { flush, waiting } from "../outbox.js";
import { news, session } from "../session.js";

export function download() {
  const { files } = session.overview;
  const option = (/** @type {string | number} */ value, /** @type {string} */ text) => h("option", { value }, text);
  const which = h(
    "select",
    {},
    files.map((name, place) => option(place, name)),
  );
  const sure = option("", "");
  const rows = h("select", {}, option("", "Every row"), sure);
  const format = h("select", {}, option("csv", "CSV"), option("xlsx", "Excel"), option("parquet", "Parquet"));
  const [state, submit] = [h("div"), h("button", { class: "primary" }, "Download")];
  format.value = /\.(xlsx|parquet)$/i.exec(files[0] ?? "")?.[1].toLowerCase() ?? "csv";
  sure.hidden = true;

  /** @param {Assessment["automation"]} automation */
  function offer({ target, share }) {
    Object.assign(sure, {
      value: target,
      text: `Only where ${percent(target)} are right`,
      hidden: false,
      disabled: !share,
    });
    if (!share) rows.value = "";
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    fill(state, busy("Tagging every row. A large file takes a few minutes…"));
    try {
      flush();
      while (waiting().length) await new Promise((resolve) => news.addEventListener("outbox", resolve, { once: true }));
      await post("tagged", {
        file: files.length ? Number(which.value) : null,
        format: format.value,
        precision: Number(rows.value) || null,
      });
      await finished("tagged");
      const file = await taggedFile();
      const link = h("a", { href: URL.createObjectURL(file), download: file.name }, file.name);
      fill(state, h("p", { class: "done", role: "status" }, h("span", {}, "Your file is ready: ", link)));
      link.click();
    } catch (error) {
      fill(state, failed(error));
    }
    submit.ariaDisabled = null;
  }

  const what = files.length === 1 ? files[0] : files.length ? "Your file" : "The documents that the model retains";
  const controls = h(
    "div",
    { class: "row bottom" },
    files.length > 1 && field("File", which),
    field("Tag", rows),
    field("Format", format),
    submit,
  );
  const element = section(
    "Download the tagged file",
    `${what}, with your answers and the model’s tags for the rest.`,
    h("form", { class: "stack", onsubmit }, controls, state),
  );
  return { element, offer };
}
