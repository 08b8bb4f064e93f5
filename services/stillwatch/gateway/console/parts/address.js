// The address after "#": a page's name and its query, so that any view can be kept as a link.

export function address() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { name: name || "alerts", query: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(name, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${name}${given.size ? `?${given}` : ""}`;
}

/** Record the page's filters without drawing it again. */
export function keepQuery(query) {
  history.replaceState(null, "", link(address().name, query));
}
