// Accuracy by the number of labelled documents.

import { h, number, percent, svg } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 300, 44, 18, 12, 42];

/** @param {Point[]} points two or more */
export function curve(points) {
  const last = points[points.length - 1];
  const floor = Math.min(Math.floor(5 * Math.min(...points.map((point) => point.accuracy.low))) / 5, 0.8);
  const scale = 10 ** Math.floor(Math.log10(Math.max(last.labelled / 4, 1)));
  const step = scale * ([1, 2, 5].find((each) => 5 * each * scale >= last.labelled) ?? 10);
  const x = (/** @type {number} */ count) => LEFT + ((WIDTH - LEFT - RIGHT) * count) / last.labelled;
  const y = (/** @type {number} */ share) => TOP + ((HEIGHT - TOP - BOTTOM) * (1 - share)) / (1 - floor);
  const line = (/** @type {keyof Estimate} */ end) =>
    points.map(({ labelled, accuracy }) => `${x(labelled)},${y(accuracy[end])}`);
  const shares = [0, 1, 2, 3, 4].map((place) => floor + ((1 - floor) * place) / 4);
  const counts = [0, 1, 2, 3, 4, 5].map((place) => place * step).filter((count) => count <= last.labelled);
  const said = (/** @type {Point} */ point) =>
    `${percent(point.accuracy.value)} with ${number(point.labelled)} labelled`;
  return h(
    "div",
    { class: "curve" },
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `From ${said(points[0])} to ${said(last)}.` },
      shares.map((share) => [
        svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(share), y2: y(share) }),
        svg("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
      ]),
      counts.map((count) =>
        svg("text", { x: x(count), y: HEIGHT - BOTTOM + 18, "text-anchor": "middle" }, number(count)),
      ),
      svg("text", { x: x(last.labelled / 2), y: HEIGHT - 4, "text-anchor": "middle" }, "labelled documents"),
      svg("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
      svg("polyline", { points: line("value").join(" ") }),
      points.map((point) =>
        svg(
          "circle",
          { cx: x(point.labelled), cy: y(point.accuracy.value), r: point === last ? 4.5 : 3 },
          svg("title", {}, said(point)),
        ),
      ),
    ),
  );
}
