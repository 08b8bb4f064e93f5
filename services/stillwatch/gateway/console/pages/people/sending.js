// Enrolling files, a few photos to a call.

import { isVideo, photoBytes } from "../../parts/files.js";
import { streamMany, upload } from "../../site/api.js";

const BATCH_FILES = 8;
const BATCH_BYTES = 16 * 2 ** 20;
const FAULTS_OF_A_FILE = ["INVALID_ARGUMENT", "OUT_OF_RANGE"];

/** Yields each entry with its `{ enrollment }` or `{ failure }`. A fault of the site's is thrown. */
export async function* enrolled(entries, enrollee, signal) {
  for (const batch of batches(entries)) {
    signal.throwIfAborted();
    yield* (isVideo(batch[0].file) ? video : photos)(batch, enrollee, signal);
  }
}

function* batches(entries) {
  let [batch, bytes] = [[], 0];
  for (const entry of entries) {
    const full = batch.length === BATCH_FILES || bytes + entry.file.size > BATCH_BYTES;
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
      requests.push({
        enrollment: { person: enrollee(entry), photo: await photoBytes(entry.file) },
      });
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
    if (!FAULTS_OF_A_FILE.includes(failure.code)) throw failure;
    yield [entry, { failure }];
  }
}
