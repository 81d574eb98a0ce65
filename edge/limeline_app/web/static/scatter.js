// Reconstruction error against log density, with the limits on both.

import { $, say, shape } from "./page.js";

const MARGIN = { left: 58, right: 8, top: 6, bottom: 36 };
let points = [], limits = [], proposed = [];

export function showPoints(latest) {
  points = latest;
  draw();
}

export function showLimits(inForce, next = []) {
  [limits, proposed] = [inForce, next];
  draw();
}

// Even near the limit and logarithmic far from it, or one rotten fruit would squeeze the rest into a dot.
function axis(measure, values, from, to) {
  const limit = limits.find((each) => each.measure === measure);
  const all = limit ? [...values, limit.threshold] : values;
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const centre = limit?.median ?? least, unit = Math.abs(limit ? limit.threshold - centre : most - least) || 1;
  const bent = (value) => Math.asinh((value - centre) / unit);
  const pad = 0.04 * (bent(most) - bent(least)) || 1, low = bent(least) - pad, span = bent(most) + pad - low;
  return {
    at: (value) => from + (to - from) * Math.min(Math.max((bent(value) - low) / span, 0), 1),
    ticks: [0.1, 0.5, 0.9].map((share) => Number((centre + unit * Math.sinh(low + share * span)).toPrecision(3))),
  };
}

function draw() {
  const svg = $("scatter"), { width, height } = svg.getBoundingClientRect();
  if (!width) return;
  const left = MARGIN.left, right = width - MARGIN.right, top = MARGIN.top, bottom = height - MARGIN.bottom;
  const text = (x, y, content, anchor = "middle", more = {}) => shape("text", { x, y, "text-anchor": anchor, ...more }, content);
  if (!points.length) return svg.replaceChildren(text(width / 2, height / 2, say("nothing_yet")));

  const x = axis("log_density", points.map((point) => point[0]), left, right);
  const y = axis("reconstruction_error", points.map((point) => point[1]), bottom, top);
  const lines = (some, style) =>
    some.flatMap(({ measure, threshold }) => {
      const [a, b] = [x.at(threshold), y.at(threshold)];
      if (measure === "log_density") return shape("line", { x1: a, x2: a, y1: top, y2: bottom, class: style });
      if (measure === "reconstruction_error") return shape("line", { x1: left, x2: right, y1: b, y2: b, class: style });
      return [];
    });
  svg.replaceChildren(
    shape("rect", { x: left, y: top, width: right - left, height: bottom - top, class: "frame" }),
    ...points.map(([a, b, verdict]) => shape("circle", { cx: x.at(a), cy: y.at(b), r: 3, class: verdict })),
    ...lines(limits, "limit"),
    ...lines(proposed, "proposed"),
    ...x.ticks.map((tick) => text(x.at(tick), bottom + 14, tick)),
    ...y.ticks.map((tick) => text(left - 4, y.at(tick) + 4, tick, "end")),
    text((left + right) / 2, height - 4, say("axis_density")),
    text(-(top + bottom) / 2, 11, say("axis_error"), "middle", { transform: "rotate(-90)" }),
  );
}

new ResizeObserver(draw).observe($("chart"));
