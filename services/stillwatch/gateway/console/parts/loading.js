// Parts of a page that come from the API: loaded once, page by page, or again and again.

import { button, fill, h } from "./dom.js";
import { problem } from "./notices.js";

/** How long a background call is put off, so that it does not slow the loading of a page. */
export const BACKGROUND_DELAY_SECONDS = 0.6;

/** An element that shows what `draw` resolves to. Its `reload` abandons the load before it. */
export function loaded(signal, draw) {
  const place = h("div", { class: "loaded stack", tabIndex: -1 });
  let latest = new AbortController();
  place.reload = async () => {
    latest.abort();
    const own = (latest = new AbortController());
    place.ariaBusy = true;
    const content = await draw(AbortSignal.any([signal, own.signal])).catch((error) =>
      problem(error, place.reload),
    );
    if (own !== latest) return;
    const focused = place.contains(document.activeElement);
    fill(place, content).ariaBusy = false;
    if (focused) place.focus({ preventScroll: true });
  };
  place.reload();
  return place;
}

/** As `loaded`, where `draw(token, signal)` resolves to the content and the next page's token. */
export function paged(signal, draw, [back, forward] = ["Previous", "Next"]) {
  let tokens = [""];
  async function turn(to) {
    tokens = to;
    await place.reload();
    place.scrollIntoView({ block: "nearest" });
    place.firstElementChild?.scrollIntoView({ block: "start" });
  }
  const place = loaded(signal, async (own) => {
    const [content, next] = await draw(tokens.at(-1), own);
    const here = tokens;
    const pager = h(
      "nav",
      { class: "pager", "aria-label": "More results" },
      button(back, () => turn(here.slice(0, -1)), { disabled: here.length === 1 }),
      h("span", {}, `Page ${here.length}`),
      button(forward, () => turn([...here, next]), { disabled: !next }),
    );
    return [content, (next || here.length > 1) && pager];
  });
  place.restart = () => {
    tokens = [""];
    return place.reload();
  };
  return place;
}

/** Run `work` after each pause, while the tab is in view and until `signal` ends. */
export async function repeat(seconds, signal, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (signal.aborted) return;
    if (!document.hidden) await work();
  }
}
