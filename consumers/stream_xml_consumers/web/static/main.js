// Starts the page, and shows the screen that the address names.

import { byId, h } from "./dom.js";
import { flush } from "./outbox.js";
import { drawStatus } from "./parts/status.js";
import { applyTheme, preferences, welcome } from "./parts/welcome.js";
import { careScreen } from "./screens/care.js";
import { labelScreen } from "./screens/label.js";
import { manyScreen } from "./screens/many.js";
import { qualityScreen } from "./screens/quality.js";
import { news, refreshOverview, session } from "./session.js";

const LOOK = 5000; // milliseconds between two looks at the server

const SCREENS = new Map([
  ["#label", labelScreen],
  ["#many", manyScreen],
  ["#quality", qualityScreen],
  ["#care", careScreen],
]);
let visit = new AbortController();

function navigate() {
  const [given, query] = location.hash.split("?");
  const name = SCREENS.has(given) ? given : "#label";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === name ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · ${session.overview.name} · stream-xml`;
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  visit.abort();
  visit = new AbortController();
  const root = h("div", { tabindex: -1 });
  byId("screen").replaceChildren(root);
  root.focus({ preventScroll: true });
  SCREENS.get(name)?.(root, new URLSearchParams(query), visit.signal);
}

applyTheme();
if (await welcome()) {
  byId("model").textContent = session.overview.name;
  byId("person").textContent = session.person;
  byId("person").addEventListener("click", preferences);
  for (const each of document.querySelectorAll("header [hidden]")) each.removeAttribute("hidden");
  news.addEventListener("outbox", drawStatus);
  news.addEventListener("saved", () => refreshOverview().catch(() => {})); // the next look reports a failure
  addEventListener("hashchange", navigate);
  setInterval(() => document.hidden || flush(), LOOK);
  navigate();
  flush();
}
