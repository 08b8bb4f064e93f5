// Saving what the API exports. A plain link could not carry the key.

import { h } from "./dom.js";

const KEPT_SECONDS = 60;

export function download(name, type, pieces) {
  const href = URL.createObjectURL(new Blob(pieces, { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 1000 * KEPT_SECONDS);
}
