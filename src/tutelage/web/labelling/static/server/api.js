// Requests to the server that served this page.

import { token } from "./token.js";

const TIMEOUT_MS = 15_000;
const CONFIRMED_FOR_MS = 1000;
const NO_TOKEN = "This page has no valid token.";

/**
 * `kind` is "refused" or "revoked", which are final, or "unreachable", "unauthorised", "other-project" or "failed",
 * which may pass. `reply` is the body that the server sent.
 */
export class ApiError extends Error {
  constructor(kind, message, reply = {}) {
    super(message);
    this.kind = kind;
    this.reply = reply;
  }
}

let uid = null;
let name = null;
let confirmed = null;

function headers(secret) {
  try {
    if (secret) return new Headers({ Authorization: `Bearer ${secret}` });
  } catch {
    // A mangled link can hold characters that no header may.
  }
  throw new ApiError("unauthorised", NO_TOKEN);
}

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}

async function exchange(route, secret, body, { patient = false, read = (response) => response.json() } = {}) {
  const signal = patient ? null : AbortSignal.timeout(TIMEOUT_MS);
  const options = { headers: headers(secret), cache: "no-store", signal };
  if (body) {
    options.method = "POST";
    options.body = JSON.stringify(body);
    options.headers.set("Content-Type", "application/json");
  }
  let response;
  try {
    response = await fetch(`api/${route}`, options);
    if (response.ok) return await read(response);
  } catch (error) {
    const slow = error.name === "TimeoutError";
    throw new ApiError("unreachable", slow ? "The server is not answering." : "The server cannot be reached.");
  }
  const { status } = response;
  const reply = (await response.json().catch(() => null)) ?? {};
  const message = typeof reply.error === "string" ? reply.error : `The server replied with status ${status}.`;
  if (reply.revoked) throw new ApiError("revoked", message);
  if (status === 401) throw new ApiError("unauthorised", reply.replaced ? message : NO_TOKEN, reply);
  throw new ApiError(status >= 500 || status === 408 || status === 429 ? "failed" : "refused", message, reply);
}

export async function getStatus(secret = token()) {
  try {
    const status = await exchange("status", secret);
    uid ??= status.uid;
    if (status.uid !== uid)
      throw new ApiError("other-project", `The server now has another project, “${status.name}”.`);
    name ??= status.you.name;
    if (status.you.name !== name)
      throw new ApiError("other-project", `This browser now has the link of “${status.you.name}”.`);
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
 * so the project is confirmed first unless that has just been done. A `patient` request has no time limit.
 */
export async function request(route, body, options) {
  const secret = token();
  if (confirmed?.secret !== secret || Date.now() - confirmed.at > CONFIRMED_FOR_MS) await getStatus(secret);
  try {
    return await exchange(route, secret, body, options);
  } catch (error) {
    confirmed = null;
    throw error;
  }
}

export const patientRequest = (route, body) => request(route, body, { patient: true });

/** Saves the file that a route makes, and returns the server's messages about it. */
export async function download(route, body, prefix) {
  const read = async (response) => [await response.blob(), response.headers];
  const [file, about] = await request(route, body, { patient: true, read });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${prefix}-${/filename="(.*)"/.exec(about.get("Content-Disposition"))[1]}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return JSON.parse(about.get("Tutelage-Messages"));
}
