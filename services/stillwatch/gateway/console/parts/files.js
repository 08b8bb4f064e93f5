// Files that a user drops or picks. Each comes as `{ file, path }`, with the path as its parts.

import { ApiError } from "../site/api.js";
import { button, h } from "./dom.js";

// As in stillwatch.importing and stillwatch.limits; a test compares them.
export const PHOTO_SUFFIXES =
  ".jpg .jpeg .jpe .jfif .png .webp .heic .heif .hif .avif .tif .tiff .bmp .gif .pgm .ppm .pbm .pnm .jp2 .j2k".split(
    " ",
  );
export const VIDEO_SUFFIXES =
  ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .flv .wmv .asf .ogv .mxf .dav .h264 .264 .h265 .265 .hevc .ivf .mjpeg .mjpg .y4m".split(
    " ",
  );
export const MAX_PHOTO_BYTES = 64 * 2 ** 20;

const endsIn = (suffixes) => (file) =>
  suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
export const isPhoto = endsIn(PHOTO_SUFFIXES);
export const isVideo = endsIn(VIDEO_SUFFIXES);

/** `many` offers several files, and folders. `take` gets a promise, since a folder takes a while. */
export function dropZone(words, many, take) {
  function picker(label, settings) {
    const onchange = () => {
      const picked = [...control.files].map((file) => ({
        file,
        path: (file.webkitRelativePath || file.name).split("/"),
      }));
      control.value = "";
      take(Promise.resolve(picked));
    };
    const control = h("input", { type: "file", hidden: true, onchange, ...settings });
    return [button(label, () => control.click()), control];
  }
  const zone = h(
    "div",
    {
      class: "drop",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
        take(Promise.all(items.map(dropped)).then((found) => found.flat()));
      },
    },
    h("p", {}, h("strong", {}, words)),
    h(
      "div",
      { class: "row" },
      picker(many ? "Choose photos" : "Choose a file", {
        multiple: many,
        accept: [...PHOTO_SUFFIXES, ...VIDEO_SUFFIXES].join(),
      }),
      many && picker("Choose a folder", { webkitdirectory: true }),
    ),
  );
  return zone;
}

/** A photo as the API's JSON carries it. */
export function photoBytes(file) {
  return new Promise((resolve, reject) => {
    const refuse = (message) => reject(new ApiError({ code: "INVALID_ARGUMENT", message }));
    if (file.size > MAX_PHOTO_BYTES)
      return refuse(`the file is over the limit of ${MAX_PHOTO_BYTES / 2 ** 20} MiB`);
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => refuse("the file cannot be read");
    reader.readAsDataURL(file);
  });
}

/** Resolves to an image element, or to null where the browser cannot show that kind of file. */
export async function pictureOf(file, alt) {
  if (isVideo(file)) return null;
  const image = h("img", { src: URL.createObjectURL(file), alt });
  const shown = await image.decode().then(
    () => image,
    () => null,
  );
  URL.revokeObjectURL(image.src);
  return shown;
}

function dropped(item) {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return filesUnder(entry, []);
  const file = item.getAsFile();
  return [{ file, path: [file.name] }];
}

async function filesUnder(entry, above) {
  const path = [...above, entry.name];
  if (entry.isFile)
    return [{ file: await new Promise((...settle) => entry.file(...settle)), path }];
  const reader = entry.createReader();
  const found = [];
  // A reader gives a hundred entries at a time.
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    for (const each of some) found.push(await filesUnder(each, path));
  }
  return found.flat();
}
