// One document at a time.

import { Glance, inWords, setSkipped, skipped, Steps } from "../answers.js";
import { announce, button, counted, fill, h, hasKeyboard, key } from "../dom.js";
import { facts, marked, textOf } from "../parts/document.js";
import { Picker } from "../parts/picker.js";
import { busy, empty, failed } from "../parts/states.js";
import { news, session } from "../session.js";
import { Questions } from "./questions.js";
import { sidebar } from "./sidebar.js";

const RANDOM_SOURCE = "audit-sample"; // by which the model knows that the documents were drawn at random
const OFFERED = 6;

const steps = new Steps();
/** @type {Choice[]} The labels that were given last, which fill up a short list of suggestions. */
let lately = [];

/** @type {View} */
export function labelScreen(root, query, left) {
  const isRandom = query.has("random");
  const questions = new Questions(isRandom, show, left);
  const picker = new Picker(choose, { adds: "label", isNumbered: true });
  const glance = new Glance();
  const text = h("div", { class: "text", dir: "auto", tabindex: 0, role: "group", "aria-label": "The document" });
  const [about, prompt, actions, stage] = [
    h("div", { class: "above" }),
    h("h2"),
    h("div", { class: "actions" }),
    h("div"),
  ];
  const question = h(
    "div",
    { class: "question" },
    h("div", { class: "panel sheet" }, about, text),
    prompt,
    picker.element,
    actions,
  );
  const side = sidebar(steps, undo, left);
  let isLiteral = false; // whether digits and signs are typed, and are no shortcuts

  const card = () => /** @type {Card | undefined} */ (questions.cards[0]);
  const ticked = () => [...(picker.ticked ?? [])];

  function show() {
    const shown = card();
    side.draw();
    question.hidden = !shown;
    fill(stage, !shown && withoutQuestion(questions));
    if (!shown) return delete text.dataset.document;
    const { suggestions, assigned, known } = shown;
    const given = (session.isMulti && known.labels) || [];
    const offered = [...suggestions, ...given.map((label) => ({ label, path: [label] }))];
    const spare = lately.filter(({ label }) => !known.not_labels?.includes(label));
    const choices = distinct([...offered, ...spare]).slice(0, Math.max(OFFERED, distinct(offered).length));
    const isOffered = (/** @type {string} */ label) => choices.some((choice) => choice.label === label);
    text.dataset.document = shown.id;
    text.scrollTop = 0;
    isLiteral = false;
    picker.ticked = session.isMulti ? new Set([...assigned, ...given].filter(isOffered)) : null;
    picker.offer(choices, assigned.length ? 0 : -1);
    fill(
      about,
      h(
        "span",
        { class: "soft" },
        isRandom ? "Drawn at random" : "Document",
        !shown.id.startsWith("#") && ` · ${shown.id}`,
      ),
      facts(shown),
    );
    glance.start();
    if (hasKeyboard() && !document.querySelector("dialog")) picker.input.focus({ preventScroll: true });
    announce(
      `${shown.text.slice(0, 600)} ${assigned.length ? `Suggested: ${assigned.join(", ")}.` : "No suggestion."}`,
    );
  }

  picker.onMove = () => {
    const shown = card();
    if (!shown) return;
    const { current } = picker;
    const isAsked = !picker.query && current && !current.isNew;
    const branch = current?.branches?.at(-1);
    const isShortlist = !session.isMulti && picker.ticked;
    const action = (
      /** @type {string} */ name,
      /** @type {Child} */ text,
      /** @type {string} */ shortcut,
      /** @type {unknown} */ isOn,
      more = {},
    ) =>
      button(
        [h("span", {}, text), key(shortcut === "Enter" ? "↵" : shortcut === "ArrowRight" ? "→" : shortcut)],
        shortcuts[shortcut],
        {
          name,
          disabled: !isOn,
          "aria-keyshortcuts": shortcut,
          ...more,
        },
      );
    fill(text, marked(textOf(shown), current?.words ?? []));
    prompt.textContent = promptFor(shown, Boolean(isShortlist));
    fill(
      actions,
      action(
        "accept",
        acceptance(),
        "Enter",
        picker.ticked ? ticked().length || (session.isMulti && shown.suggestions.length) : current,
        { class: "primary" },
      ),
      !session.isMulti && action("no", "Not this", "-", isAsked),
      action(
        "some",
        isShortlist ? "Just one" : "One of these",
        "?",
        session.isMulti ? ticked().length > 1 : picker.offered.length > 1,
      ),
      branch &&
        !shown.known.labels?.includes(branch) &&
        action("branch", ["Only ", h("bdi", {}, current?.path.at(-2))], "<", true),
      action("skip", "Skip", "ArrowRight", true, { class: "quiet apart" }),
    );
  };

  function acceptance() {
    if (session.isMulti) return ticked().length ? `Accept ${counted(ticked().length, "label")}` : "None of these";
    return ticked().length > 1 ? `It is one of these ${ticked().length}` : "Accept";
  }

  /** @param {Evidence | null} evidence null skips it */
  function answer(evidence) {
    const shown = card();
    if (!shown || !glance.isOver) return;
    const given = [...picker.shown, ...picker.offered].filter(({ label }) => evidence?.labels?.includes(label));
    lately = distinct([...given.map(({ label, path }) => ({ label, path })), ...lately]).slice(0, OFFERED);
    const summary = evidence ? inWords(evidence.labels?.length ? { labels: evidence.labels } : evidence) : "Skipped";
    steps.add([[shown, evidence]], summary, isRandom ? RANDOM_SOURCE : session.person);
    questions.next();
  }

  /** @param {Choice} choice */
  function choose(choice) {
    if (!picker.ticked) return answer({ labels: [choice.label] });
    if (picker.query || !picker.ticked.delete(choice.label)) picker.ticked.add(choice.label);
    const choices = distinct([...picker.offered, { ...choice, isNew: false }]);
    isLiteral = false;
    picker.offer(
      choices,
      choices.findIndex(({ label }) => label === choice.label),
    );
  }

  function accept() {
    const labels = ticked();
    if (!picker.ticked || picker.query) return picker.current && choose(picker.current);
    if (!session.isMulti) return labels.length && answer(labels.length > 1 ? { candidates: labels } : { labels });
    // Only what was shown is denied. A label that nobody thought of, or that is added later, stays unknown.
    const shown = card();
    const isCovered = (/** @type {Choice} */ { label, branches = [] }) =>
      [label, ...branches].some((each) => labels.includes(each));
    const passed = shown?.suggestions.filter((choice) => !isCovered(choice)).map(({ label }) => label) ?? [];
    const dropped =
      shown?.known.labels?.filter(
        (label) => !labels.includes(label) && !picker.offered.some((each) => each.branches?.includes(label)),
      ) ?? [];
    if (labels.length || passed.length) answer({ labels, not_labels: [...new Set([...passed, ...dropped])] });
  }

  function shortlist() {
    if (session.isMulti) return ticked().length > 1 && answer({ candidates: ticked() });
    picker.ticked = picker.ticked ? null : new Set();
    picker.draw();
    if (hasKeyboard()) picker.input.focus();
  }

  function undo() {
    const step = steps.undo();
    if (step) questions.putBack(step.cards[0]);
  }

  /** @type {Record<string, () => unknown>} */
  const shortcuts = {
    Enter: accept,
    "-": () => !session.isMulti && picker.current && answer({ not_labels: [picker.current.label] }),
    "?": shortlist,
    "<": () => picker.current?.branches?.length && answer({ labels: picker.current.branches.slice(-1) }),
    " ": () => picker.ticked && picker.current && choose(picker.current),
    "/": () => (isLiteral = true),
    ArrowRight: () => answer(null),
    ArrowLeft: undo,
    ...Object.fromEntries(
      [..."123456789"].map((digit, place) => [digit, () => picker.shown[place] && choose(picker.shown[place])]),
    ),
  };

  /** @param {KeyboardEvent} event */
  function press(event) {
    const isElsewhere =
      event.target instanceof Element && event.target !== picker.input && event.target.closest("a, button, dialog");
    const isCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (event.defaultPrevented || event.isComposing || picker.input.value || document.querySelector("dialog")) return;
    if (isElsewhere && ["Enter", " "].includes(event.key)) return;
    const act = isCommand
      ? event.key === "z" && !event.altKey && undo
      : !(isLiteral && event.key.length === 1) && shortcuts[event.key];
    if (act) {
      event.preventDefault();
      if (!event.repeat) act();
    }
    if (event.key.length === 1 && !isCommand) picker.input.focus();
  }

  picker.input.addEventListener("pointerdown", () => (isLiteral = !hasKeyboard()));
  addEventListener("keydown", press, { signal: left });
  news.addEventListener("saved", () => questions.refill(), { signal: left });
  news.addEventListener("overview", () => questions.isUsedUp && questions.refill(), { signal: left });
  const notice =
    isRandom &&
    h(
      "p",
      { class: "notice" },
      h("span", {}, "These documents are drawn at random, so your answers measure the model fairly. Try not to skip."),
      h("a", { href: "#label" }, "Back to the most useful"),
    );
  fill(
    root,
    h("h1", { class: "unseen" }, "Label"),
    h("div", { class: "with-side" }, h("div", {}, notice, stage, question), side.element),
  );
  show();
  questions.refill();
}

/** @param {Choice[]} choices */
const distinct = (choices) =>
  choices.filter(({ label }, place) => choices.findIndex((other) => other.label === label) === place);

/** @param {Card} card @param {boolean} isShortlist */
function promptFor(card, isShortlist) {
  if (isShortlist) return "Tick the labels that it could be.";
  if (!session.overview.labels && !lately.length) return "There are no labels yet. What would you call this one?";
  if (session.isMulti) return "Which labels apply?";
  return card.assigned.length ? "Which label is it?" : "Which label is it? The model has no confident guess.";
}

/** @param {Questions} questions */
function withoutQuestion(questions) {
  const { failure } = questions;
  const { documents, labelled } = session.overview;
  if (failure)
    return failure.isPassing ? busy(`${failure.message} Trying again…`) : failed(failure, () => questions.refill());
  if (!questions.isUsedUp) return busy("Choosing the documents that will teach the most…");
  if (!documents)
    return empty("There are no documents yet", [
      "Start it with a file, as in ",
      h("code", {}, "stream-xml web tickets.csv --model model"),
      ", or send it events.",
    ]);
  const again = () => (setSkipped([]), questions.refill());
  return empty(
    labelled < documents ? "Nothing is left to ask you" : "Every document has a label",
    labelled < documents
      ? "The rest are copies of others, or are answered in part, skipped, or with a colleague."
      : "New ones will appear here as they come.",
    h("a", { class: "button primary", href: "#quality" }, "See how good it is"),
    skipped().length > 0 && button(`Show the ${counted(skipped().length, "skipped document")}`, again),
  );
}
