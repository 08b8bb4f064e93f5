// Enrolling files, a few people to a call.

import { isVideo, photoBytes } from "../../parts/files.js";
import { streamMany, upload } from "../../site/api.js";

const BATCH_FILES = 8;
const BATCH_BYTES = 16 * 2 ** 20;
// One person's photos are judged together, so a call may grow this many times to hold them all.
const MAX_BATCH_GROWTH = 4;
const FILE_ERRORS = [
  "INVALID_ARGUMENT",
  "OUT_OF_RANGE",
  "ALREADY_EXISTS",
  "NOT_FOUND",
  "FAILED_PRECONDITION",
];

/**
 * Yields each entry with its `{ enrollment }` or `{ failure }`. A server error is thrown.
 *
 * A group that is not `existing` is sent as a new person, with these `details`, until one of its
 * faces has been accepted.
 */
export async function* enrolled(entries, details, signal, force = false) {
  const enrollee = ({ group: { person_id, existing, accepted } }) =>
    existing || accepted
      ? { person_id, force, intent: "INTENT_EXISTING" }
      : { person_id, force, intent: "INTENT_NEW", ...details };
  for (const batch of batches(entries)) {
    signal.throwIfAborted();
    const send = isVideo(batch[0].file) ? video : photos;
    for await (const [entry, result] of send(batch, enrollee, signal)) {
      if (result.enrollment) entry.group.accepted = true;
      yield [entry, result];
    }
  }
}

function* batches(entries) {
  let [batch, bytes] = [[], 0];
  for (const entry of entries) {
    const growth = entry.group === batch.at(-1)?.group ? MAX_BATCH_GROWTH : 1;
    const full =
      batch.length >= growth * BATCH_FILES || bytes + entry.file.size > growth * BATCH_BYTES;
    if (batch.length && (full || isVideo(entry.file) || isVideo(batch[0].file))) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(entry);
    bytes += entry.file.size;
  }
  if (batch.length) yield batch;
}

async function* photos(batch, enrollee, signal) {
  const [sent, requests] = [[], []];
  for (const entry of batch) {
    try {
      const photo = await photoBytes(entry.file);
      if (entry.group === sent.at(-1)?.group) requests.at(-1).more_follow = true;
      requests.push({ enrollment: { person: enrollee(entry), photo, face_at: entry.face_at } });
      sent.push(entry);
    } catch (failure) {
      yield [entry, { failure }];
    }
  }
  if (!sent.length) return;
  for await (const result of streamMany("EnrollmentService/BulkEnroll", requests, signal))
    yield [sent.shift(), result];
}

async function* video([entry], enrollee, signal) {
  try {
    for await (const result of upload(
      "EnrollmentService/EnrollVideo",
      { person: enrollee(entry) },
      entry.file,
      signal,
    ))
      yield [entry, result];
  } catch (failure) {
    if (!FILE_ERRORS.includes(failure.code)) throw failure;
    yield [entry, { failure }];
  }
}
