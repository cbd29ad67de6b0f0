/** @file Formatting of numbers, times and metrics. */

/** The candidates for a model's primary metric, in order of precedence. */
const METRIC_LABELS = { auc: "AUC", ndcg: "NDCG@10", mrr: "MRR" };

/** The column headings for the cells of {@link formatMetricCells}. */
export const METRIC_COLUMNS = ["Test metric", "Popularity baseline"];

/** Formats an integer with thousands separators. */
export const formatCount = (count) => count.toLocaleString("en");

/** Returns a string unchanged, and any other value as JSON. */
export const formatValue = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Converts a snake-case identifier to lowercase words. */
export const formatIdentifier = (identifier) => identifier.toLowerCase().replaceAll("_", " ");

/** Formats a number. A non-integer gets three decimals, or one from 100 upward. */
export function formatNumber(number) {
  if (Number.isInteger(number)) return formatCount(number);
  return number.toFixed(Math.abs(number) >= 100 ? 1 : 3);
}

/** Formats the date of an ISO 8601 timestamp in the browser's locale. */
export const formatDate = (timestamp) =>
  new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium" });

/** Formats an ISO 8601 timestamp in the browser's locale. */
export const formatDateTime = (timestamp) =>
  new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Formats the time between two ISO 8601 timestamps. `endTime` defaults to now. */
export function formatDuration(startTime, endTime) {
  const milliseconds = (endTime ? new Date(endTime) : new Date()) - new Date(startTime);
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  return seconds < 120 ? `${seconds}\u00a0s` : `${Math.round(seconds / 60)}\u00a0min`;
}

/** Returns two table cells: a model's primary test metric, and that of the popularity baseline. */
export function formatMetricCells({ metrics = {}, baseline = {} }) {
  const metricName = Object.keys(METRIC_LABELS).find((name) => metrics[name] != null);
  if (!metricName) return ["–", "–"];
  return [`${METRIC_LABELS[metricName]} ${metrics[metricName].toFixed(3)}`, baseline[metricName]?.toFixed(3)];
}
