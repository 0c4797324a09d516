// Requests to the server's public routes.

const PATIENCE = 45_000; // milliseconds, after which a silent connection counts as lost

export class Failure extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may well succeed in a moment. */
  get isPassing() {
    return [0, 408, 429, 502, 503, 504].includes(this.status);
  }
}

/** @param {unknown} error */
export const failureOf = (error) => (error instanceof Failure ? error : new Failure(500, String(error)));

// It is kept for this tab only.
export const token = {
  get: () => sessionStorage.getItem("stream-xml:token"),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("stream-xml:token", value),
};

/** @param {string} address @param {RequestInit} options @param {number} patience */
async function request(address, options, patience = PATIENCE) {
  const headers = token.get() ? { authorization: `Bearer ${token.get()}` } : undefined;
  const lost = () => Promise.reject(new Failure(0, "The server cannot be reached."));
  const response = await fetch(`v1/${address}`, { ...options, headers, signal: AbortSignal.timeout(patience) }).catch(
    lost,
  );
  const body = await response.blob().catch(lost);
  if (response.ok) return { body, headers: response.headers };
  const said = await body
    .text()
    .then(JSON.parse)
    .catch(() => null);
  throw new Failure(response.status, said?.error ?? `The server answered with status ${response.status}.`);
}

/** @param {string} route @param {Record<string, unknown>} query */
const withQuery = (route, query) =>
  `${route}?${new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]])))}`;

/** @template {keyof Routes} R @param {R} route @returns {Promise<Routes[R]>} */
export async function get(route, query = {}) {
  return JSON.parse(await (await request(withQuery(route, query), {})).body.text());
}

/** @template {keyof Routes} R @param {R} route @param {unknown} sent @returns {Promise<Routes[R]>} */
export async function post(route, sent = {}, { query = {}, patience = PATIENCE } = {}) {
  const { body } = await request(withQuery(route, query), { method: "POST", body: JSON.stringify(sent) }, patience);
  return JSON.parse(await body.text());
}

/** For a change after which the model learns again. */
export const SLOW = { patience: 3_600_000 };

export async function taggedFile() {
  const { body, headers } = await request("tagged/file", { method: "POST" }, SLOW.patience);
  return new File([body], decodeURIComponent(headers.get("content-disposition")?.split("''")[1] ?? "tagged"));
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Follows a job on the server until it ends, or the person leaves.
 * @template {"suspects" | "groups" | "tagged"} R @param {R} route @param {AbortSignal} [left]
 */
export async function finished(route, left) {
  for (;;) {
    const progress = await get(route);
    if (progress.state === "failed") throw new Failure(500, progress.error ?? "");
    if (progress.state !== "running" || left?.aborted) return progress;
    await pause(700);
  }
}
