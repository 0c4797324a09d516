// The questions that are in hand. A few are fetched ahead, so that the next one never waits for the server.

import { unwanted } from "../answers.js";
import { failureOf, pause, post } from "../api.js";
import { session } from "../session.js";

const IN_HAND = 8;

export class Questions {
  /** @type {Card[]} The first is the one on the screen. */
  cards = [];
  /** @type {import("../api.js").Failure | null} */
  failure = null;
  isUsedUp = false;
  #isFetching = false;
  #isWanted = false;
  #moves = 0;

  /** @param {boolean} random @param {() => void} changed is told when the first has changed @param {AbortSignal} left */
  constructor(random, changed, left) {
    this.random = random;
    this.changed = changed;
    this.left = left;
  }

  next() {
    this.cards.shift();
    this.#moved();
    if (this.cards.length < IN_HAND - 3) this.refill();
  }

  /** @param {Card} card */
  putBack(card) {
    this.cards = [card, ...this.cards.filter((other) => other.id !== card.id)];
    this.#moved();
  }

  #moved() {
    this.#moves += 1;
    this.isUsedUp = false;
    this.changed();
  }

  /** It also renews the suggestions, except those on the screen, which must not move under a finger. */
  async refill() {
    this.#isWanted = true;
    if (this.#isFetching) return;
    this.#isFetching = true;
    while (this.#isWanted && !this.left.aborted) {
      this.#isWanted = false;
      const moves = this.#moves;
      const keep = this.cards.map((card) => card.id);
      try {
        const asked = { source: session.person, count: IN_HAND, keep, skip: unwanted(), random: this.random };
        const { documents } = await post("questions", asked);
        const [shown] = this.cards;
        const gone = new Set([...unwanted(), shown?.id]);
        const fresh = documents.filter((card) => !gone.has(card.id));
        this.failure = null;
        this.cards = shown ? [shown, ...fresh] : fresh;
        this.isUsedUp = !this.cards.length && moves === this.#moves;
        this.#isWanted ||= !this.cards.length && !this.isUsedUp;
        if (!shown) this.changed();
      } catch (error) {
        this.failure = failureOf(error);
        this.#isWanted = this.failure.isPassing;
        if (!this.cards.length) this.changed();
        await pause(1500);
      }
    }
    this.#isFetching = false;
  }
}
