// The people who are ticked to be moved together. Ticks last through paging and searching.

import { button, fill, h } from "../../parts/dom.js";
import { watchlistIds } from "../../parts/forms.js";
import { attempt } from "../../parts/notices.js";
import { counted, listed, nameOf } from "../../parts/words.js";
import { movePeople } from "./moving.js";

export function peopleSelection(signal, moved) {
  const ticked = new Map(); // By id.
  let boxes = new Map(); // Those of the page in view, by person.
  const [failure, bar] = [h("div"), h("div", { class: "selection" })];

  function show() {
    for (const [person, box] of boxes) box.checked = ticked.has(person.person_id);
    fill(
      bar,
      ticked.size > 0 && [
        `${counted(ticked.size, "person", "people")} ticked`,
        button("Tick this page", () => set([...boxes.keys()], true)),
        button("Untick all", clear),
        button("Move…", attempt(failure, move), { class: "primary" }),
      ],
    );
  }
  function set(people, checked) {
    for (const person of people) {
      if (checked) ticked.set(person.person_id, person);
      else ticked.delete(person.person_id);
    }
    show();
  }
  const clear = () => set([...ticked.values()], false);

  async function move() {
    const people = [...ticked.values()];
    movePeople({
      title: `Move ${counted(people.length, "person", "people")}`,
      about: h("span", { class: "clipped" }, listed(people.map(nameOf))),
      whom: { person_ids: [...ticked.keys()] },
      from: [...new Set(people.flatMap((person) => person.watchlists))],
      to: await watchlistIds(signal),
      moved() {
        clear();
        moved();
      },
    });
  }

  /** A checkbox for each person of a new page, by person. */
  function boxesFor(people) {
    const box = (person) =>
      h("input", {
        type: "checkbox",
        checked: ticked.has(person.person_id),
        "aria-label": `Tick ${person.name || person.person_id}`,
        onchange: ({ target }) => set([person], target.checked),
      });
    return (boxes = new Map(people.map((person) => [person, box(person)])));
  }
  return { elements: [failure, bar], boxesFor };
}
