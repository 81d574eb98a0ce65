// Stored fruit with their heat maps, and the marking of one as good or bad.

import { $, action, ask, element, explain, get, named, number, post, say, toast, when } from "./page.js";

const TILE_PX = 210;
let verdict = "reject";
let pressed = false; // a tile must not be replaced under the finger

const source = (fruit) => `/fruit/${fruit.id}.jpg?session=${encodeURIComponent(fruit.session)}`;
const title = (fruit) => (fruit.reason ? named("reason", fruit.reason) : named("verdict", fruit.verdict));

function tile(fruit) {
  const node = element(
    "button",
    { class: "tile", "data-id": fruit.id },
    element("img", { src: source(fruit), alt: "" }),
    element("p", {}, element("span", {}, title(fruit)), element("small", {}, `${say("lane")} ${fruit.lane}`)),
    ...(fruit.label ? [element("mark", { class: fruit.label }, say(fruit.label))] : []),
  );
  node.onclick = action(() => mark(fruit, node));
  return node;
}

async function mark(fruit, node) {
  const facts = [when(fruit.captured_at), `${say("lane")} ${fruit.lane}`];
  if (fruit.score !== null) facts.push(say("score", { score: number(fruit.score, 2) }));
  if (fruit.diameter_mm) facts.push(`${number(fruit.diameter_mm)} mm`);
  if (fruit.lot) facts.push(`${say("lot")} ${fruit.lot}`);
  const body = [
    element("img", { src: source(fruit), alt: "", class: "large" }),
    element("p", {}, facts.join(" · ")),
    element("p", { class: "help" }, say("mark_help")),
  ];
  const heading = named("verdict", fruit.verdict) + (fruit.reason ? `: ${title(fruit)}` : "");
  const answers = [...(fruit.label ? [["unmark", ""]] : []), ["good", "primary"], ["bad", "danger"]];
  const answer = await ask(heading, answers, body, "close");
  if (!answer) return false;
  const label = answer === "unmark" ? null : answer;
  await post("/api/mark", { id: fruit.id, label });
  node.replaceWith(tile({ ...fruit, label }));
  return true;
}

export async function showRejects() {
  const fitting = Math.floor(($("rejects").clientWidth + 10) / TILE_PX);
  const rejects = await get(`/api/fruit?verdict=reject&count=${Math.max(fitting, 2)}`);
  const tiles = rejects.map(tile);
  await Promise.allSettled(tiles.map((node) => node.firstChild.decode())); // so that the row does not flash
  if (!pressed && !$("question").open) $("rejects").replaceChildren(...tiles);
}

export async function showStored() {
  for (const button of filters) button.setAttribute("aria-pressed", button.value === verdict);
  try {
    $("stored").replaceChildren(...(await get(`/api/fruit?count=30${verdict && `&verdict=${verdict}`}`)).map(tile));
  } catch (refusal) {
    toast(explain(refusal), true);
  }
}

const filters = document.querySelectorAll("#filters [value]");
for (const button of filters) {
  button.onclick = () => {
    verdict = button.value;
    showStored();
  };
}
$("refresh").onclick = showStored;
$("rejects").onpointerdown = () => (pressed = true);
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressed = false));
