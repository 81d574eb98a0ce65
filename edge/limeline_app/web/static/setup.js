// Lots, recipes and teaching.

import { $, action, ask, askToLetPass, element, post, say } from "./page.js";

let line = {};
let listed = "";
let picked = null; // the recipe that the operator chose and has not switched to, which no refresh may undo

export function showRecipes(recipes) {
  const numbered = line.recipe_numbers ?? [];
  const now = JSON.stringify([recipes, numbered, line.recipe]);
  if (now === listed) return; // or the list would close under the finger
  listed = now;
  const labels = new Map(numbered.map(([number, name]) => [name, `${number} · ${name}`]));
  const names = new Set([...labels.keys(), ...recipes]);
  $("recipes").replaceChildren(...[...names].map((name) => element("option", { value: name }, labels.get(name) ?? name)));
  $("recipes").value = recipes.includes(picked) ? picked : line.recipe;
}
$("recipes").onchange = () => (picked = $("recipes").value);

export function showSetup(latest) {
  line = latest;
  const pinned = Boolean(line.live_view?.pinned), teaching = line.teaching;
  $("pinned").hidden = !pinned;
  $("teach-naming").hidden = $("recipes").disabled = $("switch-recipe").disabled = pinned;
  $("teaching").hidden = !teaching;
  if (!teaching) return;
  const ended = ["done", "cancelled", "failed"].includes(teaching.step);
  $("teach-step").textContent = say(`step.${teaching.step}`, teaching);
  $("teach-cancel").textContent = say(ended ? "close" : "cancel");
  $("teach-look").hidden = teaching.step !== "asking";
  $("teach-progress").hidden = ended || teaching.step === "asking";
  if (teaching.total) $("teach-progress").value = teaching.done / teaching.total;
  else $("teach-progress").removeAttribute("value");
}

$("lot-form").onsubmit = action(async () => {
  await post("/api/lot", { name: $("lot-name").value });
  $("lot-name").value = "";
  return true;
});

$("recipe-form").onsubmit = action(async () => {
  const name = $("recipes").value;
  if (!(await ask(say("ask_recipe", { name }), [["switch_recipe", "primary"]]))) return false;
  await post("/api/recipe", { name });
  if (picked === name) picked = null;
  return true;
});

$("teach-form").onsubmit = action(async () => {
  const fruit = $("teach-count").valueAsNumber, recipe = $("teach-name").value.trim() || null;
  if (!(await ask(say("ask_teach", { count: fruit }), [["all_good", "primary"]]))) return;
  await post("/api/teach", { all_good: true, fruit, recipe, marked: $("teach-marked").checked });
  $("teach-name").value = "";
  scrollTo(0, 0);
});

$("teach-cancel").onclick = action(async () => {
  await post("/api/teach-answer");
});

$("teach-look").onclick = action(async () => {
  const { passed } = line.teaching;
  if (await askToLetPass(passed)) await post("/api/teach-answer", { let_pass: passed.key });
});

$("log-out")?.addEventListener("click", action(() => post("/logout").then(() => location.assign("/login"))));
