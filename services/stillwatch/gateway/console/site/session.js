// Who is signed in. The key lasts as long as the tab, and is sent only as a header.

const ROLES = ["ROLE_READ_ONLY", "ROLE_OPERATOR", "ROLE_ADMIN"];

export const session = { key: sessionStorage.getItem("key") ?? "", caller: null };

/** Whether the caller has at least this role. It only tidies the page: the gateway decides. */
export function may(role = "read_only") {
  return ROLES.indexOf(session.caller.role) >= ROLES.indexOf(`ROLE_${role.toUpperCase()}`);
}

export function begin(caller) {
  session.caller = caller;
  sessionStorage.setItem("key", session.key);
}

/** Reloading the page clears every name and face from memory. */
export function signOut(why = "") {
  sessionStorage.clear();
  sessionStorage.setItem("signed-out", why);
  location.reload();
}

export function whySignedOut() {
  const why = sessionStorage.getItem("signed-out");
  sessionStorage.removeItem("signed-out");
  return why;
}
