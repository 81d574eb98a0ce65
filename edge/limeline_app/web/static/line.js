// The tabs, the banner, and the polling that feeds every part of the page.

import { showBelt } from "./belt.js";
import { showLiveView, showPreview } from "./camera.js";
import { showRejects, showStored } from "./fruit.js";
import { $, element, get, named, number, percent, say, tableRow } from "./page.js";
import { showPoints } from "./scatter.js";
import { refreshModel, showModelError } from "./sensitivity.js";
import { showRecipes, showSetup } from "./setup.js";

const TABS = ["line", "fruit", "sensitivity", "setup", "camera"];
const polls = [];
let tab;

// The next request waits for the last, so that a slow box is never buried. A hidden page asks for nothing.
function poll(tabs, periodMs, work, failed = () => {}) {
  let timer, busy;
  async function turn() {
    if (busy) return;
    busy = true;
    clearTimeout(timer);
    if (!document.hidden && tabs.includes(tab)) await work().catch(failed);
    busy = false;
    timer = setTimeout(turn, periodMs);
  }
  polls.push(turn);
}

function showTab() {
  const next = TABS.includes(location.hash.slice(1)) ? location.hash.slice(1) : "line";
  if (next === tab) return;
  tab = next;
  $("tabs").className = tab;
  $("language").hash = tab;
  for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.split(" ").includes(tab);
  for (const link of document.querySelectorAll("nav a:not(#language)")) {
    link.getAttribute("href") === `/#${tab}` ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current");
  }
  if (tab === "fruit") showStored();
  polls.forEach((turn) => turn());
}

function showBanner(style, state, cause) {
  $("banner").className = style;
  if ($("state").textContent !== state) $("state").textContent = state; // or a screen reader repeats it
  $("cause").textContent = cause;
}

function showState(line) {
  const needed = line.fruit_needed ? ` ${say("fruit_needed", { count: line.fruit_needed })}` : "";
  document.body.classList.remove("offline");
  showBanner(line.state, named("state", line.state), line.reason ? named("cause", line.reason) + needed : "");
  $("recipe").textContent = line.recipe ?? (line.model ? say("own_model") : "–");
  $("lot").textContent = line.lot ?? "–";
  $("alarms").replaceChildren(...line.alarms.map((alarm) => element("li", {}, named("alarm", alarm))));
  $("lanes").replaceChildren(
    ...line.lanes.map((x) => tableRow(x.lane, number(x.per_minute), percent(x.rejected), percent(x.uninspected))),
  );
  showLiveView(line);
  showSetup(line);
  showBelt(line.belt);
}

function showOffline() {
  document.body.classList.add("offline");
  showBanner("fault", say("offline"), named("cause", "page_offline"));
  $("learning").hidden = $("feed").hidden = true;
}

poll(TABS, 500, async () => showState(await get("/api/state")), showOffline);
poll(["line", "camera"], 200, showPreview);
poll(["line"], 3000, showRejects);
poll(["line", "sensitivity"], 3000, async () => showPoints(await get("/api/scatter")));
poll(["line", "sensitivity", "setup"], 2000, async () => showRecipes((await refreshModel()).recipes), showModelError);
addEventListener("hashchange", showTab);
// That event comes some time after the tap, and what is done in between would go to the tab that was left.
for (const link of document.querySelectorAll("nav a[href^='/#']:not(#language)")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for another window
    event.preventDefault();
    location.hash = link.hash;
    showTab();
  };
}
document.addEventListener("visibilitychange", () => polls.forEach((turn) => turn()));
showTab();
