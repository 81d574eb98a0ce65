// Learning the belt: its progress, the feed of unjudged fruit, what it found, and pointing at a fruit.

import { $, action, ask, element, named, post, request, say } from "./page.js";

let belt = null; // null while edge-run is silent

export function showBelt(latest) {
  belt = latest;
  showLearning();
  showFeed();
  showFound();
}

function showLearning() {
  $("learning").hidden = !belt?.step;
  if (!belt?.step) return;
  $("learning-step").textContent = named("learning", belt.step);
  if (belt.share === null) $("learning-progress").removeAttribute("value");
  else $("learning-progress").value = belt.share;
}

function showFeed() {
  const feed = belt?.feed;
  $("feed").hidden = !feed;
  if (!feed) return;
  $("feed").className = feed;
  $("feed-note").textContent = say(`feed_${feed}`);
  $("allow-feed").hidden = feed !== "needed";
  $("stop-feed").hidden = feed === "needed";
}

function showFound() {
  const image = $("belt-picture"), version = belt?.picture;
  if (version && image.dataset.version !== version) {
    image.dataset.version = version;
    image.src = `/belt.jpg?version=${version}`;
  }
  image.hidden = !version;
  $("belt-help").textContent = version ? say("belt_help") : say("no_belt_picture");
  $("relearn").disabled = $("point").disabled = !belt;
}
$("belt-picture").onerror = () => delete $("belt-picture").dataset.version; // so that it is fetched again

const note = (text) => element("p", {}, text);

$("allow-feed").onclick = action(async () => {
  const help = note(say("ask_feed_help", { minutes: belt.feed_minutes }));
  return (await ask(say("ask_feed"), [["allow_feed", "danger"]], [help])) && post("/api/learning-feed", { unjudged: true });
});

$("stop-feed").onclick = action(() => post("/api/stop-learning-feed"));

$("relearn").onclick = action(async () => {
  return (await ask(say("ask_relearn"), [["relearn", "primary"]], [note(say("relearn_help"))])) && post("/api/relearn");
});

// As a data URL, so that what is shown and what is sent back are the same bytes.
async function takeStill() {
  const response = await request("/preview.jpg");
  if (response.status !== 200) throw { word: "no_picture" };
  const reader = new FileReader();
  reader.readAsDataURL(await response.blob());
  return new Promise((resolve) => (reader.onloadend = () => resolve(reader.result)));
}

// Gives the answer, and the place that was tapped as shares of the picture's width and height.
async function askForPoint(src) {
  const image = element("img", { src, alt: say("still_picture"), draggable: false });
  const ring = element("span", { hidden: "" });
  const body = [element("div", { id: "still" }, image, ring), note(say("relearn_help"))];
  const answered = ask(say("ask_point"), [["another_picture", ""], ["learn_from_point", "primary"]], body);
  const confirm = $("answers").lastChild;
  const share = (offset, size) => Math.min(Math.max(offset / size, 0), 1);
  let point = null;
  confirm.disabled = true;
  image.onclick = (event) => {
    const box = image.getBoundingClientRect();
    point = { x: share(event.clientX - box.left, box.width), y: share(event.clientY - box.top, box.height) };
    Object.assign(ring.style, { left: `${100 * point.x}%`, top: `${100 * point.y}%` });
    ring.hidden = confirm.disabled = false;
  };
  return { answer: await answered, point };
}

$("point").onclick = action(async () => {
  for (;;) {
    const still = await takeStill();
    const { answer, point } = await askForPoint(still);
    if (!answer) return false;
    if (answer === "learn_from_point") return post("/api/relearn", { fruit: { ...point, jpeg_base64: still.split(",")[1] } });
  }
});
