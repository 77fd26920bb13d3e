// Requests to the server that served this page.

import { token } from "./token.js";

const TIMEOUT_MS = 15_000;
const CONFIRMED_FOR_MS = 1000;

/** `kind` is "unreachable", "unauthorised", "other-project", "failed" or "refused". Only a refusal is final. */
export class ApiError extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

let uid = null;
let confirmed = null;

function headers(secret) {
  try {
    if (secret) return new Headers({ Authorization: `Bearer ${secret}` });
  } catch {
    // A mangled link can hold characters that no header may.
  }
  throw new ApiError("unauthorised", "This page has no valid token.");
}

async function exchange(route, secret, body) {
  const options = { headers: headers(secret), cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (body) {
    options.method = "POST";
    options.body = JSON.stringify(body);
    options.headers.set("Content-Type", "application/json");
  }
  let response;
  try {
    response = await fetch(`/api/${route}`, options);
    if (response.ok) return await response.json();
  } catch (error) {
    const slow = error.name === "TimeoutError";
    throw new ApiError("unreachable", slow ? "The server is not answering." : "The server cannot be reached.");
  }
  const { status } = response;
  const reply = await response.json().catch(() => null);
  const message = typeof reply?.error === "string" ? reply.error : `The server replied with status ${status}.`;
  if (status === 401) throw new ApiError("unauthorised", "This page has no valid token.");
  throw new ApiError(status >= 500 || status === 408 || status === 429 ? "failed" : "refused", message);
}

export async function getStatus(secret = token()) {
  try {
    const status = await exchange("status", secret);
    uid ??= status.uid;
    if (status.uid !== uid)
      throw new ApiError("other-project", `The server now has another project, “${status.name}”.`);
    confirmed = { secret, at: Date.now() };
    return status;
  } catch (error) {
    confirmed = null;
    // This says nothing about the change that was about to be sent, so it must not count as its refusal.
    throw error.kind === "refused" ? new ApiError("failed", error.message) : error;
  }
}

/**
 * GETs a route, or POSTs `body` to it. Text ids mean nothing in another project, and one may have taken over the port,
 * so the project is confirmed first unless that has just been done.
 */
export async function request(route, body) {
  const secret = token();
  if (confirmed?.secret !== secret || Date.now() - confirmed.at > CONFIRMED_FOR_MS) await getStatus(secret);
  try {
    return await exchange(route, secret, body);
  } catch (error) {
    confirmed = null;
    throw error;
  }
}
