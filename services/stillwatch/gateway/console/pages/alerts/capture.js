// One alert in the review pane. It counts as seen once its face has been drawn on the screen for
// a moment, so that a second press of a key cannot decide what the first one brought up.

import { addAlertFace } from "../../parts/adding.js";
import { button, fill, h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import {
  CONFIRMED,
  decisionBadge,
  decisionOf,
  odds,
  OPEN,
  placeOf,
  strength,
  timeOf,
} from "../../parts/matches.js";
import { time } from "../../parts/words.js";
import { capturedFace } from "../../site/pictures.js";
import { may } from "../../site/session.js";

const MIN_VISIBLE_MILLISECONDS = 500;
const SHARE_IN_VIEW = 0.6;

export class Capture {
  seen = false;
  #review = h("div", { class: "verdict" });

  constructor(alert, { ticked, signal, changed, failed }) {
    const picture = face(() => capturedFace(alert.alert_id), `Face captured by ${placeOf(alert)}`, {
      urgent: true,
    });
    this.tick = h("input", {
      type: "checkbox",
      checked: ticked,
      hidden: !may("operator"),
      onchange: changed,
      "aria-label": `Include the alert from ${placeOf(alert)}`,
    });
    this.element = h(
      "figure",
      { class: "capture" },
      h("label", {}, picture, this.tick),
      h(
        "figcaption",
        {},
        this.#review,
        h("strong", {}, placeOf(alert)),
        strength(alert),
        h("small", {}, !alert.seen_time && "Screened ", time(timeOf(alert))),
        h("small", {}, odds(alert)),
      ),
    );
    this.show(alert);

    let timer;
    const looking = new IntersectionObserver(
      (entries) => {
        clearTimeout(timer);
        if (entries.at(-1).intersectionRatio < SHARE_IN_VIEW) return;
        timer = setTimeout(() => {
          this.seen = true;
          looking.disconnect();
          changed();
        }, MIN_VISIBLE_MILLISECONDS);
      },
      { threshold: SHARE_IN_VIEW },
    );
    picture.addEventListener("drawn", () => looking.observe(picture), { signal });
    picture.addEventListener("failed", ({ detail }) => failed(detail), { signal });
    signal.addEventListener("abort", () => looking.disconnect());
  }

  show(alert) {
    // Somebody else's decision is not overwritten unless the guard ticks it again.
    if (this.alert && decisionOf(this.alert) === OPEN && decisionOf(alert) !== OPEN)
      this.tick.checked = false;
    this.alert = alert;
    const { review } = alert;
    fill(
      this.#review,
      decisionOf(alert) !== OPEN && [
        decisionBadge(review.decision),
        h("small", {}, "by ", h("bdi", {}, review.reviewer), ", ", time(review.time)),
        review.note && h("q", {}, review.note),
        review.decision === CONFIRMED &&
          may("operator") &&
          button("Add face…", () => addAlertFace(alert)),
      ],
    );
  }
}
