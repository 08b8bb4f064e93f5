// A face's picture, fetched only once it is about to be seen.

import { enqueue, jpeg } from "../site/pictures.js";
import { fill, h } from "./dom.js";

const loaders = new WeakMap();
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting || !target.isConnected) nearing.unobserve(target);
      if (isIntersecting) loaders.get(target)();
    }
  },
  { rootMargin: "100px" },
);

/** `source` resolves to a JPEG in base64. The frame then fires "drawn", or "failed". */
export function face(source, alt, { urgent = false, size = "" } = {}) {
  const frame = h("span", { class: `face ${size}` });
  const missing = () => fill(frame, h("span", { class: "missing" }, "No picture"));
  async function load() {
    try {
      const picture = await enqueue(async () => frame.isConnected && source(), urgent);
      if (!picture) return missing();
      const image = h("img", { src: jpeg(picture), alt });
      await image.decode();
      fill(frame, image).dispatchEvent(new Event("drawn"));
    } catch (error) {
      missing().dispatchEvent(new CustomEvent("failed", { detail: error }));
    }
  }
  loaders.set(frame, load);
  nearing.observe(frame);
  return frame;
}

export const thumbnail = (source) => face(source, "", { size: "small" });
