// Calls to the HTTP API. A method is named as in its path, such as "PeopleService/GetPerson".

import { session, signOut } from "./session.js";

const CALL_SECONDS = 60;

export class ApiError extends Error {
  constructor({ code, message, remedy }) {
    super(message);
    this.code = code;
    this.remedy = remedy;
  }
}

export async function call(method, request = {}, signal = undefined) {
  const limit = AbortSignal.timeout(1000 * CALL_SECONDS);
  const either = signal ? AbortSignal.any([signal, limit]) : limit;
  const response = await post(method, "application/json", JSON.stringify(request), either);
  return response.json().catch(unreachable);
}

/** `onActivity` is called whenever anything comes, even the empty line that keeps a stream alive. */
export function stream(method, request, signal, onActivity = undefined) {
  return lines(post(method, "application/json", JSON.stringify(request), signal), onActivity);
}

/** For a method that takes a stream of requests. */
export function streamMany(method, requests, signal) {
  const body = requests.map((request) => `${JSON.stringify(request)}\n`).join("");
  return lines(post(method, "application/x-ndjson", body, signal));
}

/** For a method that takes a file in chunks. The browser reads it from disk as it sends. */
export function upload(method, first, file, signal) {
  const path = `${method}?request=${encodeURIComponent(JSON.stringify(first))}`;
  return lines(post(path, "application/octet-stream", file, signal));
}

export async function keyNeeded() {
  const response = await checked(fetch("access.json"));
  return (await response.json()).key_needed;
}

function post(path, type, body, signal) {
  const headers = { "Content-Type": type };
  if (session.key) headers.Authorization = `Bearer ${session.key}`;
  return checked(fetch(`api/v1/${path}`, { method: "POST", headers, body, signal }));
}

async function checked(fetching) {
  const response = await fetching.catch(unreachable);
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const unread = { code: "UNAVAILABLE", message: `the server answered ${response.status}` };
  throw failure(await response.json().catch(() => unread));
}

async function* lines(responding, onActivity) {
  const reader = (await responding).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let done = false; !done;) {
    const piece = await reader.read().catch(unreachable);
    onActivity?.();
    done = piece.done;
    const whole = (rest + (piece.value ?? "\n")).split("\n");
    rest = whole.pop();
    for (const line of whole.filter((each) => each.trim())) {
      const message = JSON.parse(line);
      if (message.error) throw failure(message.error);
      yield message;
    }
  }
}

function failure(body) {
  if (body.code === "UNAUTHENTICATED" && session.caller)
    signOut("You were signed out, because this site now needs another key.");
  return new ApiError(body);
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  throw new ApiError({ code: "UNAVAILABLE", message: "Stillwatch does not answer" });
}
