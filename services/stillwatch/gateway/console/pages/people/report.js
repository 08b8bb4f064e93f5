// What became of each file of an enrollment. Those that need attention come first.

import { badge, fill, h, section, table, tableRow } from "../../parts/dom.js";
import { counted, listed, number, personLink, sentence } from "../../parts/words.js";

const HEADINGS = ["File", "Result", "Details"];
const MOST_PLAIN_ROWS = 200;
const OUTCOMES = {
  OUTCOME_CREATED: ["Enrolled", "good"],
  OUTCOME_UPDATED: ["Updated", "good"],
  OUTCOME_UNCHANGED: ["Unchanged", ""],
};

export class Report {
  #counts = new Map();
  #plainRows = 0;
  #firstPlain = null;
  #summary = h("p", { role: "status" });
  #table = table(HEADINGS, []);
  #rest = h("small");
  #progress;

  constructor(total) {
    this.#progress = h("progress", { max: total, value: 0, "aria-label": "Files done" });
    this.element = section("Results", this.#progress, this.#summary, this.#table, this.#rest);
  }

  add(entry, { enrollment, failure }) {
    const [word, tone] = failure ? ["Refused", "bad"] : OUTCOMES[enrollment.outcome];
    this.#counts.set(word, (this.#counts.get(word) ?? 0) + 1);
    this.#progress.value++;
    const counts = [...this.#counts].map(
      ([each, count]) => `${number(count)} ${each.toLowerCase()}`,
    );
    fill(
      this.#summary,
      `${number(this.#progress.value)} of ${counted(this.#progress.max, "file")}: ${counts.join(", ")}.`,
    );

    const row = tableRow(HEADINGS, [
      h("bdi", {}, entry.origin),
      badge(word, tone),
      failure ? sentence(failure.message) : details(enrollment),
    ]);
    const body = this.#table.tBodies[0];
    if (failure || enrollment.look_alikes.length) body.insertBefore(row, this.#firstPlain);
    else if (++this.#plainRows > MOST_PLAIN_ROWS)
      fill(
        this.#rest,
        `And ${number(this.#plainRows - MOST_PLAIN_ROWS)} more that need no attention.`,
      );
    else {
      body.append(row);
      this.#firstPlain ??= row;
    }
  }

  end() {
    this.#progress.hidden = true;
    this.element.hidden = !this.#counts.size;
  }
}

function details({ person, outcome, look_alikes }) {
  return [
    personLink(person),
    outcome === "OUTCOME_UPDATED" &&
      ` was enrolled before, and now has ${counted(person.face_count, "face")}.`,
    look_alikes.length > 0 &&
      h(
        "p",
        { class: "caution" },
        "Looks like ",
        listed(look_alikes.map(personLink)),
        ", already enrolled. Check that this is not one person twice.",
      ),
  ];
}
