// Which file shows which person, by the rule of `stillwatch enroll`.

import { isPhoto, isVideo } from "../../parts/files.js";

const SYSTEM_FOLDERS = ["__macosx", "@eadir", "$recycle.bin"];
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

/**
 * `{ file, origin, group }` for each photo and video. Stray files are left out.
 *
 * A group, `{ person_id, entries }`, is one person: a sub-folder, or a file that is in none. Two
 * files of the same name are therefore two people. With `onlyId`, all files are that person's.
 */
export function entriesOf(files, onlyId = undefined) {
  // One folder holds the people. Several, dropped together, are each a person.
  const depth = files.every(({ path }) => path.length > 1 && path[0] === files[0].path[0]) ? 1 : 0;
  const hidden = (part) => part.startsWith(".") || SYSTEM_FOLDERS.includes(part.toLowerCase());
  const usable = files
    .map(({ file, path }) => ({ file, parts: path.slice(depth) }))
    .filter(({ file, parts }) => (isPhoto(file) || isVideo(file)) && !parts.some(hidden))
    .map((each) => ({ ...each, origin: each.parts.join("/") }))
    .sort((one, other) => naturally(one.origin, other.origin));
  const owner = ({ file, parts }) => onlyId ?? (parts.length > 1 ? parts[0] : file);
  return [...Map.groupBy(usable, owner)].flatMap(([key, own]) => {
    const group = { person_id: key instanceof File ? key.name.replace(/\.[^.]*$/, "") : key };
    // Photos come first and next to each other, so that they are judged together.
    own.sort((one, other) => isVideo(one.file) - isVideo(other.file));
    group.entries = own.map(({ file, origin }) => ({ file, origin, group }));
    return group.entries;
  });
}
