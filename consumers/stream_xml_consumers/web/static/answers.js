// Giving answers, taking them back, and which documents are not to be shown again.

import { send, waiting } from "./outbox.js";
import { recall, remember, session } from "./session.js";

const MOST_UNDONE = 50;
const MOST_SKIPPED = 1000;
const ON_ITS_WAY = 20_000; // milliseconds, in which an answer may not yet have come through a topic to the model

/** @typedef {{cards: Card[], events: Answer[], summary: string, time: number}} Step */

/** @type {Set<string>} The labels that the person has made up as paths, such as "Billing > Refund". */
export const newPaths = new Set();

/** A flat taxonomy takes a path for a mere name, unless its branch is given too. @param {Evidence} evidence */
function withBranches(evidence) {
  const branches = evidence.labels?.filter((label) => newPaths.delete(label)).map((label) => label.split(" > ")[0]);
  return branches?.length ? { ...evidence, labels: [...branches, ...(evidence.labels ?? [])] } : evidence;
}

/** What was done on one screen, so that it can be undone. */
export class Steps {
  /** @type {Step[]} */
  list = [];

  /** A card with no evidence is skipped. @param {[Card, Evidence | null][]} answers @param {string} summary */
  add(answers, summary, source = session.person) {
    const events = answers.flatMap(([card, evidence]) =>
      evidence ? [{ ...card.content, id: card.id, ...withBranches(evidence), source }] : [],
    );
    if (events.length) send(events);
    setSkipped([...skipped(), ...answers.flatMap(([card, evidence]) => (evidence ? [] : [card.id]))]);
    const step = { cards: answers.map(([card]) => card), events, summary, time: Date.now() };
    this.list = [...this.list, step].slice(-MOST_UNDONE);
    lately = [...lately.filter(isRecent), step];
  }

  undo() {
    const step = this.list.pop();
    if (!step) return undefined;
    const retractions = step.events.map(({ id, source, labels = [], not_labels = [], candidates = [] }) => {
      return { id, source, retract: [...labels, ...not_labels, ...candidates] };
    });
    if (retractions.length) send(retractions);
    setSkipped(skipped().filter((id) => !step.cards.some((card) => card.id === id)));
    lately = lately.filter((other) => other !== step);
    return step;
  }
}

/** @type {Step[]} */
let lately = [];
/** @param {Step} step */
const isRecent = (step) => Date.now() - step.time < ON_ITS_WAY;

/** @returns {string[]} */
export const skipped = () => recall(`${session.overview.store}:skipped`, []);
/** @param {string[]} ids */
export const setSkipped = (ids) => remember(`${session.overview.store}:skipped`, ids.slice(-MOST_SKIPPED));

/** The ids that were skipped, or whose answers the model may not have yet. */
export function unwanted() {
  const events = [...waiting(), ...lately.filter(isRecent)].flatMap((each) => each.events);
  return [...new Set([...skipped(), ...events.filter((event) => !event.retract).map((event) => event.id)])].slice(
    -2000,
  );
}

/** @param {Evidence} evidence */
export function inWords({ labels = [], candidates = [], not_labels = [] }) {
  return [...labels, candidates.join(" or "), ...not_labels.map((label) => `not ${label}`)].filter(Boolean).join(", ");
}

const SECOND_PRESS = 300; // milliseconds

/** Nobody reads a document in less time, so a press that comes sooner was meant for the one before. */
export class Glance {
  #shown = -Infinity;

  start() {
    this.#shown = performance.now();
  }

  get isOver() {
    return performance.now() - this.#shown > SECOND_PRESS;
  }
}
