// Fetching faces, a few at a time, so that the feed and the guard's own calls find a connection.

import { call } from "./api.js";

const AT_ONCE = 3;
const MOST_KEPT = 400;

const kept = new Map();
const waiting = [];
let running = 0;

export const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;

export function capturedFace(alert_id) {
  return remembered(
    `alert ${alert_id}`,
    async () => (await call("AlertService/GetAlert", { alert_id })).picture,
  );
}

export function enrolledFace(person_id) {
  const request = { person_id, include_pictures: true };
  return remembered(
    `person ${person_id}`,
    async () => (await call("PeopleService/GetPerson", request)).pictures[0],
  );
}

/** Run `work` when a connection is free. `urgent` work goes ahead of all that waits. */
export function inTurn(work, urgent = false) {
  return new Promise((resolve, reject) => {
    waiting[urgent ? "unshift" : "push"](() => work().then(resolve, reject));
    advance();
  });
}

export function forgetPictures() {
  kept.clear();
}

function advance() {
  while (running < AT_ONCE && waiting.length) {
    running++;
    waiting
      .shift()()
      .finally(() => {
        running--;
        advance();
      });
  }
}

function remembered(key, fetching) {
  if (!kept.has(key)) {
    if (kept.size >= MOST_KEPT) kept.delete(kept.keys().next().value);
    kept.set(key, fetching());
    kept.get(key).catch(() => kept.delete(key));
  }
  return kept.get(key);
}
