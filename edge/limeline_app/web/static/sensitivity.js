// The slider, what it would have done to the latest fruit, and putting it in force.

import { $, action, ask, askToLetPass, explain, get, named, number, percent, post, say, tableRow, when } from "./page.js";
import { showLimits } from "./scatter.js";

let model = null;
let shown = ""; // the model that the slider was last set from
let tried = null; // the rate whose outcome is on the page, which is the only one that can be applied
let asking = false;

const chosen = () => model.rates[$("slider").value];
const rateText = (rate) => percent(rate, Math.round(rate * 1e4) % 10 ? 2 : 1);

export function showModel(latest) {
  if (JSON.stringify(latest) === shown) return;
  if (!latest.model) return showNoModel();
  [model, shown, tried] = [latest, JSON.stringify(latest), null];
  const { expected, low, high } = model.false_rejects;
  const gaps = model.rates.map((rate) => Math.abs(rate - expected));
  Object.assign($("slider"), { max: gaps.length - 1, value: gaps.indexOf(Math.min(...gaps)), disabled: !gaps.length });
  $("rate").value = percent(expected);
  $("in-force").textContent = say("in_force", { expected: percent(expected), low: percent(low), high: percent(high) });
  $("what-if").textContent = say("drag_hint");
  $("apply").disabled = true;
  $("roll-back").disabled = !model.can_roll_back;
  $("history").replaceChildren(...model.history.map((x) => tableRow(when(x.at), named("action", x.action), percent(x.rate))));
  showLimits(model.limits);
}

export function showNoModel(refusal) {
  [model, shown] = [null, ""];
  $("slider").disabled = $("apply").disabled = $("roll-back").disabled = true;
  $("rate").value = "–";
  $("in-force").textContent = "";
  $("what-if").textContent = refusal ? explain(refusal) : named("cause", "untaught");
  $("history").replaceChildren();
  showLimits([]);
}

function describe(outcome) {
  if (!outcome.fruit) return say("no_replay");
  return say("what_if", {
    fruit: number(outcome.fruit),
    would: percent(outcome.would_reject / outcome.fruit),
    was: percent(outcome.rejected / outcome.fruit),
    more: number(outcome.newly_rejected),
    fewer: number(outcome.newly_accepted),
  });
}

// One request at a time, and then another for wherever the finger has got to.
$("slider").oninput = async () => {
  $("rate").value = rateText(chosen());
  $("apply").disabled = true;
  if (asking) return;
  asking = true;
  const from = shown;
  try {
    do {
      const rate = chosen(), outcome = await post("/api/what-if", { rate });
      if (shown !== from) return;
      tried = rate;
      $("what-if").textContent = describe(outcome);
      showLimits(model.limits, outcome.limits);
    } while (tried !== chosen());
    $("apply").disabled = false;
  } catch (refusal) {
    $("what-if").textContent = explain(refusal);
  } finally {
    asking = false;
  }
};

async function reload() {
  showModel(await get("/api/model"));
  return true;
}

$("apply").onclick = action(async () => {
  const change = { rate: tried, model: model.model };
  try {
    await post("/api/apply", change);
  } catch (refusal) {
    if (!refusal.passed) throw refusal;
    if (!(await askToLetPass(refusal.passed))) return false;
    await post("/api/apply", { ...change, let_pass: refusal.passed.key });
  }
  return reload();
});

$("roll-back").onclick = action(async () => {
  const change = { model: model.model };
  if (!(await ask(say("ask_roll_back"), [["roll_back", "primary"]]))) return false;
  await post("/api/roll-back", change);
  return reload();
});
