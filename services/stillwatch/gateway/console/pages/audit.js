// The audit log.

import { badge, h, table } from "../parts/dom.js";
import { field, filters, input, period, periodFields, select, values } from "../parts/forms.js";
import { paged } from "../parts/loading.js";
import { empty, heading } from "../parts/notices.js";
import { capital, enumWords, time } from "../parts/words.js";
import { call } from "../site/api.js";

const ACTIONS = ["enrolled", "searched", "viewed", "reviewed", "exported", "erased", "changed"];

export function auditPage(query, signal) {
  const form = filters(
    () => results.restart(),
    field(
      "Action",
      select(
        "action",
        [["", "Any"], ...ACTIONS.map((each) => [each, capital(each)])],
        query.action,
      ),
    ),
    field("Key holder", input("actor", query.actor, { type: "search" })),
    field("Person id", input("person", query.person, { type: "search" })),
    periodFields(query),
  );
  const results = paged(
    signal,
    async (page_token, own) => {
      const given = values(form);
      const action = `ACTION_${(given.action || "unspecified").toUpperCase()}`;
      const request = {
        page_size: 50,
        page_token,
        action,
        actor: given.actor,
        person_id: given.person,
        ...period(given),
      };
      const { entries, next_page_token } = await call(
        "AuditService/ListAuditEntries",
        request,
        own,
      );
      if (!entries.length) return [empty("No entries match these filters")];
      return [
        table(["Time", "Who", "Action", "Person", "Details", "From"], entries.map(cells)),
        next_page_token,
      ];
    },
    ["Newer", "Older"],
  );
  return [heading("Audit log"), form, results];
}

function cells(entry) {
  const failed =
    entry.failure && badge(`Failed: ${entry.failure.replaceAll("_", " ").toLowerCase()}`, "bad");
  return [
    time(entry.time),
    h("bdi", { title: entry.key_id && `Key ${entry.key_id}` }, entry.actor),
    h(
      "span",
      { class: "row" },
      entry.action !== "ACTION_UNSPECIFIED" && enumWords(entry.action, "ACTION"),
      h("small", {}, entry.method),
      failed,
    ),
    entry.person_id && h("bdi", {}, entry.person_id),
    entry.details && h("small", {}, entry.details),
    entry.address && h("small", { class: "unbroken" }, entry.address),
  ];
}
