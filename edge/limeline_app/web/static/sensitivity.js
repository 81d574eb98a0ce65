// The slider, what it would have done to the latest fruit, and putting it in force.
//
// The operator sets `wanted`, and the box sets `model`. Neither undoes the other: after a change to either,
// the slider is drawn from both, and the outcome is asked for until it is that of both.

import { $, action, ask, askToLetPass, element, explain, get, named, number, percent, post, say, tableRow, when } from "./page.js";
import { showLimits } from "./scatter.js";

let model = null;
let wanted = null; // the rate that the operator chose and has not applied
let tried = null; // the model and rate whose outcome is on the page, which is the only one that can be applied
let asking = false;
let lastAsked = 0, lastHeard = 0; // requests for the model, counted

const goalText = element("p", { id: "goal", class: "help" });
const keepByHand = element("input", { id: "keep-by-hand", type: "checkbox", checked: "" }), byHandText = element("span");
const byHand = element("label", { id: "by-hand", class: "tick", hidden: "" }, keepByHand, byHandText);
keepByHand.style.flexShrink = 0;
$("in-force").after(goalText, byHand);

const rateText = (rate) => percent(rate, Math.round(rate * 1e4) % 10 ? 2 : 1);
const picture = (src) => element("img", { src, alt: "" });
const moved = () => wanted !== null && model?.rates.length > 0;
// Limits set by hand part the expected rate from the goal's. The slider moves the goal, so it starts from there.
const inForce = () => model.goal?.rate ?? model.false_rejects.expected;
const chosen = () => model.rates[nearest(wanted)];
const current = (trial) => moved() && trial?.model === model && trial.rate === chosen() && trial.keep === keepByHand.checked;
const request = (trial) => (trial.keep ? { rate: trial.rate } : { rate: trial.rate, clear_by_hand: true });

function nearest(rate) {
  const gaps = model.rates.map((each) => Math.abs(each - rate));
  return gaps.indexOf(Math.min(...gaps));
}

export async function refreshModel() {
  const turn = ++lastAsked, latest = await get("/api/model");
  if (turn < lastHeard) return latest; // overtaken, so it may be from before a change
  lastHeard = turn;
  if (!latest.model) showNoModel(named("cause", "untaught"));
  else if (JSON.stringify(latest) !== JSON.stringify(model)) showModel(latest);
  tryChosen(); // also the next attempt, if the last one failed
  return latest;
}

// An answer that was slow or lost says nothing about the model, and must not take the slider from under the finger.
export function showModelError(refusal) {
  if (refusal.word || !model) showNoModel(explain(refusal));
}

function showModel(latest) {
  model = latest;
  const { expected, low, high } = model.false_rejects;
  $("in-force").textContent = say("in_force", { expected: percent(expected), low: percent(low), high: percent(high) });
  showGoal(model.goal);
  $("roll-back").disabled = !model.can_roll_back;
  $("history").replaceChildren(...model.history.map((x) => tableRow(when(x.at), named("action", x.action), percent(x.rate))));
  clearOutcome();
}

function showGoal(goal) {
  const limits = goal?.by_hand.map(describeLimit) ?? [];
  goalText.textContent = goal ? describeRule(goal) : "";
  byHandText.textContent = say("keep_by_hand", { limits: limits.join("; ") });
  byHand.hidden = !limits.length;
  if (!limits.length) keepByHand.checked = true;
}

function describeRule(goal) {
  if (goal.rate) return say("goal_rate", { rate: rateText(goal.rate) });
  if (goal.catch) return say("goal_catch", { catch: rateText(goal.catch) });
  return goal.miss_cost ? say("goal_cost", { cost: goal.miss_cost }) : say("goal_min_max");
}

function describeLimit({ measure, side, threshold, carried_from }) {
  const short = (value) => Number(value.toPrecision(5));
  const limit = `${measure} ${side === 1 ? "≤" : "≥"} ${short(threshold)}`;
  return carried_from === null ? limit : say("carried_from", { limit, typed: short(carried_from) });
}

function showNoModel(why) {
  model = null;
  showGoal(null);
  $("slider").disabled = $("apply").disabled = $("roll-back").disabled = true;
  $("rate").value = "–";
  $("in-force").textContent = "";
  $("what-if").textContent = why;
  $("history").replaceChildren();
  showLimits([]);
}

function clearOutcome() {
  tried = null;
  $("what-if").textContent = say("drag_hint");
  showLimits(model.limits);
  showSlider();
}

function showSlider() {
  const count = model.rates.length;
  Object.assign($("slider"), { max: count - 1, value: nearest(wanted ?? inForce()), disabled: !count });
  $("rate").value = moved() ? rateText(chosen()) : percent(inForce());
  $("apply").disabled = !current(tried);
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

// One request at a time, and then another for wherever the finger and the model have got to.
async function tryChosen() {
  if (asking || !moved() || current(tried)) return;
  const trial = { model, rate: chosen(), keep: keepByHand.checked };
  asking = true;
  try {
    const outcome = await post("/api/what-if", request(trial));
    if (moved() && trial.model === model) {
      tried = trial;
      $("what-if").textContent = describe(outcome);
      showLimits(model.limits, outcome.limits);
      showSlider();
    }
  } catch (refusal) {
    if (current(trial)) {
      tried = null;
      $("what-if").textContent = explain(refusal);
    }
  } finally {
    asking = false;
  }
  if (!current(trial)) tryChosen();
}

$("slider").oninput = () => {
  wanted = model.rates[$("slider").value];
  showSlider();
  tryChosen();
};

keepByHand.onchange = () => {
  wanted ??= inForce();
  showSlider();
  tryChosen();
};

// After a change of our own the slider shows what is in force, unless it has been moved again meanwhile.
function settle(wantedBefore) {
  if (wanted === wantedBefore) {
    wanted = null;
    if (model) clearOutcome();
  }
  refreshModel().catch(showModelError); // not waited for, or Apply would ignore a tap until it came
  return true;
}

$("apply").onclick = action(async () => {
  const change = { ...request(tried), model: model.model }, before = wanted;
  try {
    await post("/api/apply", change);
  } catch (refusal) {
    if (!refusal.passed) throw refusal;
    if (!(await askToLetPass(refusal.passed))) return false;
    await post("/api/apply", { ...change, let_pass: refusal.passed.key });
  }
  return settle(before);
});

$("roll-back").onclick = action(async () => {
  const change = { model: model.model }, before = wanted;
  if (!(await ask(say("ask_roll_back"), [["roll_back", "primary"]]))) return false;
  const { passed } = await post("/api/roll-back", change);
  settle(before);
  if (passed) await ask(say("rolled_back_passes", passed), [], passed.pictures.map(picture), "close");
  return true;
});
