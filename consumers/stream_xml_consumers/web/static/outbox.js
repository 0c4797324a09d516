// Answers on their way to the server. The browser stores each one until the server has made it safe.
// Every event has an event_id, so one that is sent twice, or by two tabs, is learned once.
// It also has its time, so one that comes late does not overrule what a colleague has said since.

import { failureOf, pause, post } from "./api.js";
import { now, recall, refreshOverview, remember, session, tell } from "./session.js";

const MOST_AT_ONCE = 50;
const RETRY = 1500;

/** @typedef {{events: Answer[], refusal?: string}} Parcel */

/** @type {Map<string, Parcel>} Those for which the browser had no room. */
const unstored = new Map();
let isSending = false;
let last = 0;

const prefix = () => `${session.overview.store}:outbox:`;

/** Oldest first, with those of other tabs and earlier visits. */
export function parcels() {
  const start = `stream-xml:${prefix()}`;
  const keys = Object.keys(localStorage).flatMap((key) =>
    key.startsWith(start) ? [prefix() + key.slice(start.length)] : [],
  );
  return [...new Set([...keys, ...unstored.keys()])].sort().flatMap((key) => {
    const parcel = unstored.get(key) ?? recall(key, /** @type {Parcel | null} */ (null));
    return parcel ? [{ key, ...parcel }] : [];
  });
}

/** @param {string} key @param {Parcel | null} parcel null takes it out */
export function put(key, parcel) {
  unstored.delete(key);
  if (!remember(key, parcel) && parcel) unstored.set(key, parcel);
  tell("outbox");
}

/** @param {Answer[]} answers */
export function send(answers) {
  last = Math.max(now(), last + 1);
  const name = `${last}-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
  put(prefix() + name, {
    events: answers.map((answer, place) => ({ ...answer, ts: last / 1000, event_id: `${name}-${place}` })),
  });
  flush();
}

/** It also finds out whether the server can be reached. */
export async function flush() {
  if (isSending) return;
  isSending = true;
  let count = MOST_AT_ONCE;
  do {
    /** @type {ReturnType<typeof parcels>} */
    let some = [];
    try {
      await refreshOverview();
      some = waiting().slice(0, count);
      if (some.length)
        await post(
          "events",
          some.flatMap((parcel) => parcel.events),
        );
      session.trouble = null;
      for (const { key } of some) put(key, null);
      if (some.length) tell("saved");
    } catch (error) {
      const failure = failureOf(error);
      if (!some.length || ![400, 413].includes(failure.status)) {
        session.trouble = failure;
        tell("outbox");
        await pause(RETRY);
      } else if (some.length > 1)
        count = 1; // to find the one at fault
      else put(some[0].key, { events: some[0].events, refusal: failure.message });
    }
  } while (session.trouble || waiting().length);
  isSending = false;
  tell("outbox");
}

export const waiting = () => parcels().filter((parcel) => !parcel.refusal);

addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
