// Sending decisions, and taking them back, last first.

import { fill, h } from "../../parts/dom.js";
import { decisionOf, decisionWords } from "../../parts/matches.js";
import { attempt } from "../../parts/notices.js";
import { counted, nameOf } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { keyButton } from "./keys.js";

export class Decisions {
  #words = h("span", { role: "status" });
  #button = keyButton("Undo", "U", () => this.undo(), "quiet");
  element = h("div", { class: "last-decision" }, this.#words, this.#button);
  #made = [];
  #sending = Promise.resolve();
  #owner;

  constructor(owner) {
    this.#owner = owner;
    this.undo = attempt(owner.failure, () => this.#undo());
    this.#show();
  }

  /** Resolves to the alerts as they then are. */
  make(alerts, decision, note) {
    const making = this.#send(alerts, decision, note).then((decided) => {
      this.#made.push({
        before: alerts,
        words: [
          `${decisionWords(decision)} ${counted(alerts.length, "alert")} for `,
          nameOf(alerts[0]),
        ],
      });
      this.#show();
      return decided;
    });
    this.#sending = making.catch(() => {});
    return making;
  }

  async #undo() {
    // Wait for a decision that is still being sent, so that Undo applies to that one.
    await this.#sending;
    const last = this.#made.at(-1);
    if (!last) return;
    const earlier = Map.groupBy(last.before, (alert) =>
      JSON.stringify([decisionOf(alert), alert.review?.note ?? ""]),
    );
    try {
      for (const [review, alerts] of earlier) await this.#send(alerts, ...JSON.parse(review));
    } catch (error) {
      // The pane says that an erased sighting is gone. Any other failure can be tried again.
      if (error.code !== "NOT_FOUND") throw error;
    }
    this.#made.splice(this.#made.indexOf(last), 1);
    this.#show();
    this.#owner.undone(last.before[0].sighting_id);
  }

  async #send(alerts, decision, note) {
    const alert_ids = alerts.map((alert) => alert.alert_id);
    const response = await call("ReviewService/ReviewAlerts", { alert_ids, decision, note });
    this.#owner.changed(response.alerts);
    return response.alerts;
  }

  #show() {
    fill(this.#words, this.#made.at(-1)?.words);
    this.#button.hidden = !this.#made.length;
  }
}
