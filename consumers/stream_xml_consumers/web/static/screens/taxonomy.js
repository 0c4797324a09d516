// The taxonomy as a tree that opens a branch at a time, and the changes to it.

import { get, post, SLOW } from "../api.js";
import { announce, button, counted, h, number } from "../dom.js";
import { confirmed, dialog, field } from "../parts/dialogs.js";
import { labelName } from "../parts/document.js";
import { pickLabel } from "../parts/picker.js";
import { empty, load, section } from "../parts/states.js";

const PAGE = 200;
const TOP = { label: "", path: ["The top level"] };

/** @param {() => void} changed */
export function taxonomy(changed) {
  const [tree, last] = [h("div", { class: "scrolls tree" }), h("div")];
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    class: "search",
    "aria-label": "Search the labels",
    placeholder: "Search the labels",
    oninput: () => draw(),
  });
  /** @type {Set<string>} */
  const opened = new Set();

  const draw = () => list(tree, search.value.trim() ? { search: search.value } : {});

  function refresh() {
    draw();
    load(last, null, async () => {
      const { change } = await get("taxonomy/undo");
      const undo = () =>
        confirmed(
          "Undo the last change?",
          h("p", {}, `It was: ${change}. The answers since then are kept.`),
          "Undo",
          () => post("taxonomy/undo", { change }, SLOW),
        );
      return (
        change &&
        h(
          "p",
          { class: "done" },
          h("bdi", {}, `Last change: ${change}`),
          button("Undo", () => attempt(undo), { class: "quiet", "aria-label": "Undo the last change" }),
        )
      );
    });
  }

  /** @param {() => Promise<unknown>} change */
  async function attempt(change) {
    if (!(await change())) return;
    announce("The taxonomy has changed.");
    refresh();
    changed();
  }

  /** @param {HTMLElement} element @param {{search?: string, under?: string}} query */
  function list(element, query) {
    load(element, element.firstChild ? null : "Loading…", async () => {
      const { nodes, total } = await get("taxonomy", { ...query, count: PAGE });
      if (!total)
        return query.search
          ? empty("No label matches", "Try fewer words.")
          : empty("There are no labels yet", "Add some here, or make them up as you label.");
      const more =
        total > nodes.length &&
        h("p", { class: "soft note" }, `Search to find the other ${number(total - nodes.length)}.`);
      return [
        h(
          "ul",
          {},
          nodes.map((node) => item(node, Boolean(query.search))),
        ),
        more,
      ];
    });
  }

  /** @param {Choice} node @param {boolean} isFound */
  function item(node, isFound) {
    const below = h("div", { class: "below" });
    const name = labelName(isFound ? node : { ...node, path: node.path.slice(-1) });
    const opener = button(name, () => open(!opened.has(node.label)), { class: "opener", name: `open ${node.label}` });
    /** @param {boolean} isOpen */
    function open(isOpen) {
      opened[isOpen ? "add" : "delete"](node.label);
      [opener.ariaExpanded, below.hidden] = [String(isOpen), !isOpen];
      if (isOpen) list(below, { under: node.label });
    }
    open(Boolean(node.children) && opened.has(node.label));
    const edit = button("Change", () => attempt(() => changeOf(node)), {
      class: "quiet",
      name: `change ${node.label}`,
      "aria-label": `Change ${node.label}`,
    });
    const count = h(
      "span",
      { class: "soft figure", title: "Documents that have this label" },
      number(node.documents ?? 0),
    );
    return h(
      "li",
      {},
      h(
        "div",
        { class: "node" },
        h("span", { class: "what", title: node.description || null }, node.children ? opener : name),
        count,
        edit,
      ),
      below,
    );
  }

  refresh();
  const tools = h(
    "div",
    { class: "row" },
    search,
    button("Add labels", () => attempt(() => add(null))),
  );
  return {
    element: section(
      "Labels",
      "No document has to be labelled again after a change.",
      h("div", { class: "stack" }, tools, last, tree),
    ),
    refresh,
  };
}

/** @param {Choice} node */
async function changeOf(node) {
  /** @type {[string, string, (node: Choice) => Promise<unknown>][]} */
  const ways = [
    ["Rename", "The old name is still understood.", rename],
    ["Move", "Put it under a branch, old or new.", move],
    ["Merge", "Make it one with another label.", merge],
    node.children
      ? ["Add labels", "Put new labels in this branch.", add]
      : ["Split", "Make it a branch, with finer labels below.", split],
    [
      "Remove",
      `It is on ${counted(node.documents ?? 0, "document")}.`,
      () => previewed("Remove", { action: "retire", labels: [node.label] }),
    ],
  ];
  /** @type {(typeof ways)[0][2] | null} */
  const way = await dialog(node.label, (end) =>
    h(
      "div",
      { class: "menu" },
      ways.map(([name, about, act]) =>
        button([h("strong", {}, name), h("span", { class: "soft" }, about)], () => end(act), { class: "tile" }),
      ),
    ),
  );
  return way?.(node);
}

/** @param {Change} change */
const make = (change) => post("taxonomy", { change }, SLOW);
/** @param {HTMLTextAreaElement} box */
const linesOf = (box) =>
  box.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** Shows what a change would do, and then asks. @param {string} verb @param {Change} change */
function previewed(verb, change) {
  const effects = h("div");
  load(effects, "Working out what it would do…", async () => {
    const found = await post("taxonomy", { change, dry_run: true });
    const worded = (/** @type {string} */ line) =>
      line.replace(/^[-+~!=] /, (sign) => ({ "- ": "Removes ", "+ ": "Adds " })[sign] ?? "");
    return h(
      "ul",
      { class: "effects" },
      found.effects.map((line) => h("li", {}, worded(line))),
    );
  });
  return confirmed(`${verb} “${change.labels?.[0]}”?`, effects, verb, () => make(change));
}

/** @param {Choice | null} branch */
function add(branch) {
  const names = h("textarea", { rows: 5, required: true });
  const title = branch ? `Add labels to “${branch.label}”` : "Add labels";
  return confirmed(title, field("Their names, one on each line", names), "Add", () =>
    make({ action: "add", names: linesOf(names), under: branch?.label }),
  );
}

/** @param {Choice} node */
function rename(node) {
  const name = h("input", {
    type: "text",
    required: true,
    value: node.path.at(-1),
    onfocus: (event) => event.target.select(),
  });
  return confirmed(`Rename “${node.label}”`, field("Its new name", name), "Rename", () =>
    make({ action: "rename", labels: [node.label], names: [name.value.trim()] }),
  );
}

/** @param {Choice} node */
async function move(node) {
  const only = (/** @type {Choice} */ other) => Boolean(other.children) && other.label !== node.label;
  const branch = await pickLabel(`Move “${node.label}” to which branch?`, {
    only,
    first: node.path.length > 1 ? [TOP] : [],
    adds: "branch",
  });
  return (
    branch &&
    previewed("Move", {
      action: "move",
      labels: [node.label],
      ...(branch.isNew ? { names: [branch.label] } : { under: branch.label || null }),
    })
  );
}

/** @param {Choice} node */
async function merge(node) {
  const other = await pickLabel(`Merge “${node.label}” into which label?`, {
    only: ({ label }) => label !== node.label,
  });
  return other && previewed("Merge", { action: "merge", labels: [node.label], names: [other.path.join(" > ")] });
}

/** @param {Choice} node */
function split(node) {
  const names = h("textarea", { rows: 4, required: true });
  const about = h(
    "p",
    { class: "soft" },
    "Its documents stay in the branch, and you will be asked about the ones that tell the new labels apart.",
  );
  const content = [field("Two or more finer labels, one on each line", names), about];
  return confirmed(`Split “${node.label}”`, content, "Split", () =>
    make({ action: "split", labels: [node.label], names: linesOf(names) }),
  );
}
