// Which file shows which person, by the rule of `stillwatch enroll`.

import { isPhoto, isVideo } from "../../parts/files.js";

const SYSTEM_FOLDERS = ["__macosx", "@eadir", "$recycle.bin"];
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

/** `{ file, origin, person_id }` for each photo and video. Stray files are left out. */
export function entriesOf(files) {
  // One folder holds the people. Several, dropped together, are each a person.
  const depth = files.every(({ path }) => path.length > 1 && path[0] === files[0].path[0]) ? 1 : 0;
  const hidden = (part) => part.startsWith(".") || SYSTEM_FOLDERS.includes(part.toLowerCase());
  return files
    .map(({ file, path }) => ({ file, parts: path.slice(depth) }))
    .filter(({ file, parts }) => (isPhoto(file) || isVideo(file)) && !parts.some(hidden))
    .map(({ file, parts }) => ({
      file,
      origin: parts.join("/"),
      person_id: parts.length > 1 ? parts[0] : parts[0].replace(/\.[^.]*$/, ""),
    }))
    .sort((one, other) => naturally(one.origin, other.origin));
}
