// Asks for a key, unless the tab has one or the site needs none.

import { fill, h } from "../parts/dom.js";
import { field, input } from "../parts/forms.js";
import { attempt, notice, problem } from "../parts/notices.js";
import { ApiError, call, keyNeeded } from "../site/api.js";
import { begin, session, whySignedOut } from "../site/session.js";

/** Resolves once somebody is signed in. */
export async function signIn() {
  const why = whySignedOut();
  const said = h("div", {}, why && notice("warning", why));
  try {
    if (session.key || !(await keyNeeded())) return await enter(session.key);
  } catch (error) {
    fill(said, problem(error, error.code !== "UNAUTHENTICATED" && (() => location.reload())));
  }
  const key = input("key", "", {
    type: "password",
    required: true,
    autocomplete: "current-password",
  });
  await new Promise((resolve) => {
    const onsubmit = attempt(said, async () => resolve(await enter(key.value.trim())));
    document.title = "Sign in · Stillwatch";
    fill(
      document.body,
      h(
        "main",
        { class: "sign-in" },
        h(
          "form",
          { class: "card stack", onsubmit },
          h("h1", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Stillwatch"),
          field(
            "API key",
            key,
            "Your site's admin gives you one. It is forgotten when you close this tab.",
          ),
          said,
          h("button", { class: "primary" }, "Sign in"),
        ),
      ),
    );
    key.focus();
  });
}

async function enter(key) {
  // The browser itself would refuse to put anything else in a header.
  if (/[^!-~]/.test(key))
    throw new ApiError({
      code: "UNAUTHENTICATED",
      message: "that is not a key; paste it again, with nothing around it",
    });
  session.key = key;
  begin((await call("KeyService/GetCaller")).caller);
}
