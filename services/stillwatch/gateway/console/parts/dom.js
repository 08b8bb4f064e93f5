// Building elements. Text only ever becomes a text node, so nobody's name can become markup.

/**
 * Create an element. A setting that starts with "on" adds a listener. One with a dash in its name,
 * or class, role, list or popovertarget, sets an attribute. Any other sets a property.
 */
export function h(tag, settings = {}, ...children) {
  const element = fill(document.createElement(tag), children);
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (/-|^(class|role|list|popovertarget)$/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Replace an element's children. Arrays are flattened; false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function button(label, onclick, settings = {}) {
  return h("button", { type: "button", onclick, ...settings }, label);
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/** Pairs of a term and its value. A pair with no value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    { class: "facts" },
    given.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}

export function section(title, ...children) {
  return h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title), children);
}

/** Each cell knows its heading, which a narrow screen shows beside it. */
export function table(headings, rows) {
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((each) =>
          h("th", { scope: "col" }, each || h("span", { class: "spoken" }, "Actions")),
        ),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) => tableRow(headings, cells)),
    ),
  );
}

export function tableRow(headings, cells) {
  return h(
    "tr",
    {},
    cells.map((cell, index) =>
      h("td", { "data-heading": headings[index] }, cell !== "" && h("div", {}, cell)),
    ),
  );
}
