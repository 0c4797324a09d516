// Who is labelling, which model, and what this browser remembers of both.

import { Failure, get } from "./api.js";

/** Says "overview" and "outbox" when those change, and "saved" when answers have reached the server. */
export const news = new EventTarget();

/** @param {"overview" | "outbox" | "saved"} what */
export const tell = (what) => news.dispatchEvent(new Event(what));

/** @template T @param {string} key @param {T} otherwise @returns {T} */
export function recall(key, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`stream-xml:${key}`) ?? "") ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** Returns whether the browser had room. @param {string} key @param {unknown} value null forgets it */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`stream-xml:${key}`);
    else localStorage.setItem(`stream-xml:${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export const session = {
  person: recall("person", ""),
  /** It is set before any screen opens. */
  overview: /** @type {Overview} */ (/** @type {unknown} */ (null)),
  /** @type {Failure | null} Why the server cannot be used for now. */
  trouble: null,
  get isMulti() {
    return this.overview.task === "multi";
  },
};

let ahead = 0;

/** In milliseconds, by the server's clock, since that of this device may be wrong. */
export const now = () => Math.round(Date.now() + ahead);

/** Raises if another model has taken this address, since its documents may have the same ids. */
export async function refreshOverview() {
  const overview = await get("overview");
  if (session.overview && overview.store !== session.overview.store) {
    throw new Failure(
      410,
      `This address now serves another model, “${overview.name}”. Reload the page to work on that.`,
    );
  }
  session.overview = overview;
  ahead = 1000 * overview.time - Date.now();
  tell("overview");
}
