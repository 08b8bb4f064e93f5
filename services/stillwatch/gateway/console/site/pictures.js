// Fetching faces, a few at a time, so that the feed and the guard's own calls find a connection.

import { call } from "./api.js";

const MAX_CONCURRENT = 3;
const MAX_CACHED = 400;

const cache = new Map();
const waiting = [];
let running = 0;

export const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;

export function capturedFace(alert_id) {
  return cached(
    `alert ${alert_id}`,
    async () => (await call("AlertService/GetAlert", { alert_id })).picture,
  );
}

export function enrolledFace(person_id) {
  const request = { person_id, include_pictures: true };
  return cached(
    `person ${person_id}`,
    async () => (await call("PeopleService/GetPerson", request)).pictures[0],
  );
}

/** Run `work` when a connection is free. `urgent` work goes ahead of all that waits. */
export function enqueue(work, urgent = false) {
  return new Promise((resolve, reject) => {
    waiting[urgent ? "unshift" : "push"](() => work().then(resolve, reject));
    advance();
  });
}

export function forgetPictures() {
  cache.clear();
}

function advance() {
  while (running < MAX_CONCURRENT && waiting.length) {
    running++;
    waiting
      .shift()()
      .finally(() => {
        running--;
        advance();
      });
  }
}

function cached(key, fetching) {
  if (!cache.has(key)) {
    if (cache.size >= MAX_CACHED) cache.delete(cache.keys().next().value);
    cache.set(key, fetching());
    cache.get(key).catch(() => cache.delete(key));
  }
  return cache.get(key);
}
