/** @file Line charts of the metrics that a model reports during training. */
import { getPaletteColor } from "./components.js";
import { h, svg } from "./dom.js";
import { formatIdentifier, formatNumber } from "./format.js";

const PLOT_AREA = { left: 44, right: 274, top: 8, bottom: 108 };

/**
 * Creates one chart per model and metric, or returns false if there is nothing to plot.
 * @param {Record<string, Array<Record<string, number>>>} [pointsByModel] Each point has the completed
 *   `fraction` of training and any metric values.
 */
export function createLearningCurves(pointsByModel = {}) {
  const charts = Object.entries(pointsByModel).flatMap(([modelName, allPoints]) => {
    // After early stopping, the last point jumps to fraction 1, which would compress the rest of the curve.
    const hasStoppedEarly =
      allPoints.length > 9 && allPoints.at(-1).fraction === 1 && allPoints.at(-2).fraction < 0.8;
    const points = hasStoppedEarly ? allPoints.slice(0, -1) : allPoints;
    const metricNames = new Set(points.flatMap(Object.keys));
    metricNames.delete("fraction");
    return [...metricNames]
      .map((metricName) => [metricName, points.filter((point) => metricName in point)])
      .filter(([, series]) => series.length > 1)
      .map(([metricName, series], index) =>
        createChart(modelName, metricName, series, getPaletteColor(index)),
      );
  });
  return charts.length > 0 && h("div.charts", charts);
}

function createChart(modelName, metricName, points, color) {
  const { left, right, top, bottom } = PLOT_AREA;
  const values = points.map((point) => point[metricName]);
  const minValue = Math.min(...values);
  const maxValue = Math.max(...values);
  const firstFraction = points[0].fraction;
  const fractionRange = points.at(-1).fraction - firstFraction;
  const scaleX = (index) => {
    const position =
      fractionRange > 0
        ? (points[index].fraction - firstFraction) / fractionRange
        : index / (points.length - 1);
    return left + (right - left) * position;
  };
  const scaleY = (value) =>
    bottom - (bottom - top) * (maxValue > minValue ? (value - minValue) / (maxValue - minValue) : 0.5);
  const yTicks = [...new Set([minValue, (minValue + maxValue) / 2, maxValue])].map((value) => [
    svg("line", { x1: left, x2: right, y1: scaleY(value), y2: scaleY(value) }),
    svg("text", { x: left - 6, y: scaleY(value) + 3, "text-anchor": "end" }, formatNumber(value)),
  ]);
  const createXTick = (point, x, anchor) =>
    svg(
      "text",
      { x, y: bottom + 16, "text-anchor": anchor },
      `${Math.round(100 * point.fraction)}% of training`,
    );
  const title = `${modelName}: ${formatIdentifier(metricName)}`;
  const lastValue = formatNumber(values.at(-1));
  const description = `${title}, from ${formatNumber(values[0])} to ${lastValue}`;
  const plot = svg(
    "svg",
    { viewBox: "0 0 280 128", role: "img", "aria-label": description },
    yTicks,
    createXTick(points[0], left, "start"),
    createXTick(points.at(-1), right, "end"),
    svg("polyline", { points: values.map((value, index) => `${scaleX(index)},${scaleY(value)}`).join(" ") }),
    svg("circle", { cx: scaleX(values.length - 1), cy: scaleY(values.at(-1)), r: 3 }),
  );
  const caption = h("figcaption.row.space-between", h("h3", title), h("small", lastValue));
  return h("figure.chart", { "--color": color }, caption, plot);
}
