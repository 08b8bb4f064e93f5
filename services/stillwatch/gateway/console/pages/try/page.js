// Searching one photo, or screening one video.

import { fill, h } from "../../parts/dom.js";
import { dropZone, isVideo } from "../../parts/files.js";
import { field, lazySelect, watchlistIds } from "../../parts/forms.js";
import { heading, notice, problem } from "../../parts/notices.js";
import { searchPhoto } from "./photo.js";
import { screenVideo } from "./video.js";

export function tryPage(_, signal) {
  const watchlist = lazySelect("watchlist", "Everyone", "", () => watchlistIds(signal));
  const results = h("div", { class: "stack" });
  let running = new AbortController();

  async function take(reading) {
    running.abort();
    running = new AbortController();
    const own = AbortSignal.any([signal, running.signal]);
    const place = h("section", { class: "card stack", "aria-label": "Result" });
    try {
      const files = await reading;
      if (files.length !== 1)
        return fill(results, notice("warning", "Choose one photo or one video."));
      const [{ file }] = files;
      fill(results, fill(place, h("h2", {}, h("bdi", {}, file.name))));
      const scope = { watchlists: watchlist.value ? [watchlist.value] : [] };
      await (isVideo(file) || file.type.startsWith("video/") ? screenVideo : searchPhoto)(
        file,
        scope,
        place,
        own,
      );
    } catch (error) {
      if (!own.aborted) fill(results, fill(place, [...place.children], problem(error)));
    }
  }
  return [
    heading("Try a photo or a video"),
    h(
      "div",
      { class: "stack" },
      h(
        "div",
        { class: "card stack" },
        h("div", { class: "filters" }, field("Search for", watchlist)),
        dropZone("Drop a photo or a video here", false, take),
        h(
          "small",
          {},
          "The file is not kept. A photo raises no alert; a video raises real ones, as a camera does.",
        ),
      ),
      results,
    ),
  ];
}
