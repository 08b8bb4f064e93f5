// The site's state: its false alarms, services, recognizer and receivers.

import { link } from "../../parts/address.js";
import { badge, facts, h, section, table } from "../../parts/dom.js";
import { loaded, repeat } from "../../parts/loading.js";
import { heading, notice, problem } from "../../parts/notices.js";
import { unwatchedNotice } from "../../parts/states.js";
import { capital, counted, number, percent, sentence, time } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { may } from "../../site/session.js";
import { needsAttention } from "../cameras/card.js";
import { cameraRates, countsOfLastDay, falseAlarms } from "./rates.js";

const REFRESH_SECONDS = 10;
const SERVICES = ["gateway", "extractor", "encoder", "classifier", "fusion", "registry"];

export function statusPage(_, signal) {
  const page = loaded(signal, async (own) => {
    const [status, counts, { cameras }, receiving] = await Promise.all([
      call("SiteService/GetStatus", {}, own),
      countsOfLastDay(own),
      call("CameraService/ListCameras", {}, own),
      may("admin") && call("ReceiverService/ListReceivers", {}, own).then(receivers, problem),
    ]);
    return [
      verdict(status, cameras),
      falseAlarms(status.rates, counts),
      cameraRates(status.rates),
      h("div", { class: "columns" }, services(status), recognizer(status)),
      receiving && section("Receivers", receiving),
    ];
  });
  // Drawing again would take the focus from whoever is on a link.
  repeat(REFRESH_SECONDS, signal, () => page.querySelector(":focus") || page.reload());
  return [heading("Status"), page];
}

function verdict(status, cameras) {
  const { services: replicas, shards, shards_missing, active } = status;
  const down = SERVICES.filter((name) => !replicas.some((each) => each.service === name));
  const unwell = cameras.filter(needsAttention).length;
  const faults = [
    down.length > 0 && notice("bad", `Not running: ${down.join(", ")}.`),
    (shards_missing > 0 || !shards) &&
      notice("bad", "Part of the list has no running classifier, so nobody can be searched for."),
    active.failure && notice("bad", `Not screening. ${sentence(active.failure.message)}`),
    unwell > 0 &&
      notice(
        "warning",
        h(
          "a",
          { href: link("cameras", { show: "unwell" }) },
          `${counted(unwell, "camera needs", "cameras need")} attention`,
        ),
        ".",
      ),
    unwatchedNotice(status),
  ].filter(Boolean);
  return faults.length
    ? faults
    : notice("good", "Every service is running, and the whole list can be searched.");
}

function services({ services: replicas, shards, shards_missing }) {
  const running = (name) => {
    const count = replicas.filter((each) => each.service === name).length;
    return count ? badge(`${count} running`, "good") : badge("Not running", "bad");
  };
  return section(
    "Services",
    facts([
      ...SERVICES.map((name) => [capital(name), running(name)]),
      [
        "Shards",
        badge(
          `${shards - shards_missing} of ${shards} running`,
          shards_missing || !shards ? "bad" : "good",
        ),
      ],
    ]),
  );
}

function recognizer({ people, people_left, active, building, calibration_faces }) {
  const stored = Object.entries(calibration_faces).map(
    ([camera, count]) => `${number(count)} of ${camera || "the site"}`,
  );
  return section(
    "Recognizer and calibration",
    facts([
      ["Watched people", number(people)],
      [
        "Left",
        people_left > 0 &&
          h(
            "a",
            { href: link("people", { show: "left" }) },
            `${number(people_left)}, not erased yet`,
          ),
      ],
      ["Recognizer", `${active.recognizer}, generation ${active.number}`],
      ["Options", active.options !== "{}" && h("code", {}, active.options)],
      [
        "Calibrated on",
        active.calibration_faces
          ? counted(active.calibration_faces, "face")
          : "No faces of this site",
      ],
      ["Stored faces", stored.sort().join(", ") || "None"],
    ]),
    building?.failure &&
      notice(
        "bad",
        `The rebuild as ${building.recognizer} has stopped. ${sentence(building.failure.message)}`,
      ),
    building &&
      !building.failure &&
      notice(
        "",
        `Rebuilding as ${building.recognizer}: ${building.step || "starting"}, ${percent(building.share_done)}.`,
      ),
  );
}

function receivers({ receivers: all }) {
  if (!all.length)
    return h(
      "small",
      {},
      "None. To send alerts to a webhook, NATS or MQTT, use ",
      h("code", {}, "stillwatch receivers add"),
      ".",
    );
  return table(
    ["Receiver", "State", "Waiting", "Last delivery"],
    all.map((each) => {
      const failing = Date.parse(each.last_error_time) > (Date.parse(each.last_success_time) || 0);
      return [
        [
          h("bdi", {}, each.receiver_id),
          h("small", { class: "below" }, `${each.address} ${each.topic}`),
        ],
        failing
          ? [badge("Failing", "bad"), h("small", { class: "below" }, sentence(each.last_error))]
          : badge(
              each.last_success_time ? "Delivering" : "Nothing sent yet",
              each.last_success_time ? "good" : "",
            ),
        [
          counted(each.backlog, "event"),
          each.rejected > 0 && `, ${number(each.rejected)} rejected`,
          each.backlog > 0 &&
            h("small", { class: "below" }, "since ", time(each.oldest_event_time)),
        ],
        time(each.last_success_time) ?? h("small", {}, "Never"),
      ];
    }),
  );
}
