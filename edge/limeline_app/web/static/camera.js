// The live picture, the figures for aiming, and the lanes that are drawn over it.

import { $, action, ask, named, number, percent, post, request, say, shape } from "./page.js";

const MOST_LANES = 64;
let view = null;
let drawing = {}; // its framing is null until the belt is learnt, and no lane can be drawn before
let misfit = false;
let draft = null; // lane edges that are not saved yet
let held = null; // the index of the edge under the finger

const level = () => drawing.framing.axis === 0;
const across = () => (level() ? view.height_px : view.width_px);
const editing = () => $("tabs").className === "camera";
const edges = () => (editing() && draft) || view.lane_edges_px;

export async function showPreview() {
  const image = $("preview"), old = image.src;
  const response = await request("/preview.jpg").catch(() => null);
  const shown = response?.status === 200;
  if (shown) {
    image.src = URL.createObjectURL(await response.blob());
    await image.decode().finally(() => URL.revokeObjectURL(old));
  }
  image.hidden = !shown;
  $("no-picture").hidden = shown;
}

export function showLiveView(line) {
  if (JSON.stringify(line.drawing.framing) !== JSON.stringify(drawing.framing)) draft = held = null;
  view = line.live_view?.width_px ? line.live_view : null;
  drawing = line.drawing;
  misfit = line.reason === "lanes_misfit";
  $("view").classList.toggle("stale", Boolean(line.reason?.startsWith("camera_")));
  $("sharpness").value = number(view?.sharpness, 2);
  $("clipping").value = percent(view?.clipping);
  $("fruit_px").value = number(view?.fruit_px);
  drawLanes();
}

function noteOnLanes(count) {
  if (!view) return "";
  if (!drawing.framing) return say("error.belt_unknown");
  if (drawing.valves && drawing.valves !== count) return say("lanes_for_valves", drawing);
  if (misfit) return say("cause.lanes_misfit");
  return drawing.doubt ? named("doubt", drawing.doubt) : "";
}

function drawLanes() {
  const count = drawing.framing ? edges().length + 1 : null;
  const unsaved = Boolean(count && (draft || misfit || drawing.doubt));
  const note = noteOnLanes(count);
  if ($("lanes-note").textContent !== note) $("lanes-note").textContent = note; // or a screen reader repeats it
  $("lanes-note").hidden = !note;
  $("lane-count").value = number(count);
  $("fewer-lanes").disabled = !(count > 1);
  $("more-lanes").disabled = !count || count >= MOST_LANES;
  $("save-lanes").disabled = !unsaved;
  $("drop-lanes").disabled = !draft;
  if (!count) return $("overlay").replaceChildren();

  const { width_px: width, height_px: height } = view, along = level() ? width : height;
  const unit = Math.max(width, height) / 28, point = (a, b) => (level() ? [a, b] : [b, a]);
  const lines = edges().flatMap((edge) => {
    const [[x1, y1], [x2, y2], [cx, cy]] = [0, along, along / 2].map((a) => point(a, edge));
    return [shape("line", { x1, y1, x2, y2 }), shape("circle", { cx, cy, r: unit })];
  });
  const bounds = [0, ...edges(), across()];
  const names = bounds.slice(1).map((end, lane) => {
    const [x, y] = point(unit, (bounds[lane] + end) / 2);
    return shape("text", { x, y, "font-size": unit, "text-anchor": "middle", "dominant-baseline": "central" }, lane);
  });
  $("overlay").setAttribute("viewBox", `0 0 ${width} ${height}`);
  $("overlay").replaceChildren(...lines, ...names);
}

function place(event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform($("overlay").getScreenCTM().inverse());
  return level() ? point.y : point.x;
}

$("overlay").onpointerdown = (event) => {
  if (!drawing.framing || !editing() || !edges().length) return;
  const gaps = edges().map((edge) => Math.abs(edge - place(event)));
  held = gaps.indexOf(Math.min(...gaps));
  $("overlay").setPointerCapture(event.pointerId);
};
$("overlay").onpointermove = (event) => {
  if (held === null) return;
  draft = [...edges()];
  const low = (draft[held - 1] ?? 0) + 1, high = (draft[held + 1] ?? across()) - 1;
  draft[held] = Math.round(Math.min(Math.max(place(event), low), high));
  drawLanes();
};
$("overlay").onpointerup = $("overlay").onpointercancel = () => (held = null);

function setDraft(next) {
  draft = next;
  drawLanes();
}
const evenly = (lanes) => Array.from({ length: lanes - 1 }, (_, n) => Math.round((across() * (n + 1)) / lanes));
$("more-lanes").onclick = () => setDraft(evenly(edges().length + 2));
$("fewer-lanes").onclick = () => setDraft(evenly(edges().length));
$("drop-lanes").onclick = () => setDraft(null);

async function save(word, edges_px) {
  const drawn_on = drawing.framing; // now, since the picture may change while the question is open
  if (!(await ask(say("ask_lanes"), [[word, "primary"]]))) return false;
  await post("/api/lanes", { edges_px, drawn_on });
  setDraft(null);
  return true;
}
$("save-lanes").onclick = action(() => save("save_lanes", edges()));
$("reset-lanes").onclick = action(() => save("reset_lanes", null));
