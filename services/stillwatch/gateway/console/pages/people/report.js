// What became of each file of an enrollment. Those that need attention come first.

import { INDISTINCT, refusalWords } from "../../parts/adding.js";
import { badge, fill, h, section, table, tableRow } from "../../parts/dom.js";
import { counted, listed, number, personLink } from "../../parts/words.js";

const HEADINGS = ["File", "Result", "Details"];
const MAX_PLAIN_ROWS = 200;
const REFUSED = ["Refused", "bad"];
const OUTCOMES = {
  OUTCOME_CREATED: ["Enrolled", "good"],
  OUTCOME_UPDATED: ["Updated", "good"],
  OUTCOME_UNCHANGED: ["Unchanged", ""],
};

export class Report {
  #results = new Map(); // By entry.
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

  get faultless() {
    return !this.#counts.get(REFUSED[0]);
  }

  /** A second result for an entry takes the place of its first. */
  add(entry, { enrollment, failure }, remedy) {
    const [word, tone] = failure ? REFUSED : OUTCOMES[enrollment.outcome];
    const row = tableRow(HEADINGS, [
      h("bdi", {}, entry.origin),
      badge(word, tone),
      failure ? [refusalWords(failure), remedy] : details(enrollment),
    ]);
    const earlier = this.#results.get(entry);
    this.#results.set(entry, { word, row });
    this.#count(word, earlier?.word);

    const body = this.#table.tBodies[0];
    if (earlier) earlier.row.replaceWith(row);
    else if (failure || enrollment.look_alikes.length || enrollment.indistinct)
      body.insertBefore(row, this.#firstPlain);
    else if (++this.#plainRows > MAX_PLAIN_ROWS)
      fill(
        this.#rest,
        `And ${number(this.#plainRows - MAX_PLAIN_ROWS)} more that need no attention.`,
      );
    else {
      body.append(row);
      this.#firstPlain ??= row;
    }
  }

  #count(word, replaced) {
    this.#counts.set(word, (this.#counts.get(word) ?? 0) + 1);
    if (replaced) this.#counts.set(replaced, this.#counts.get(replaced) - 1);
    const done = (this.#progress.value = this.#results.size);
    const counts = [...this.#counts]
      .filter(([, count]) => count)
      .map(([each, count]) => `${number(count)} ${each.toLowerCase()}`);
    fill(
      this.#summary,
      `${number(done)} of ${counted(this.#progress.max, "file")}: ${counts.join(", ")}.`,
    );
  }

  end() {
    this.#progress.hidden = true;
    this.element.hidden = !this.#counts.size;
  }
}

function details({ person, outcome, look_alikes, indistinct }) {
  return [
    personLink(person),
    outcome === "OUTCOME_UPDATED" && ` now has ${counted(person.face_count, "face")}.`,
    indistinct && h("p", { class: "caution" }, INDISTINCT),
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
