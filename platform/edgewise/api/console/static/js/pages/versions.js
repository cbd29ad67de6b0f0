/** @file The Versions page: compares, promotes, rolls back and withdraws model versions. */
import {
  confirmAction,
  createBadge,
  createButton,
  createEmptyState,
  createHeading,
  createNotice,
  createPanel,
  createRegion,
  createTable,
  renderAsync,
} from "../components.js";
import { h, setChildren } from "../dom.js";
import {
  METRIC_COLUMNS,
  formatDateTime,
  formatIdentifier,
  formatMetricCells,
  formatNumber,
  formatValue,
} from "../format.js";

export const title = "Versions";
export const subtitle =
  "Select two versions to compare them. A promotion or rollback applies from the next request.";
export const iconPath = "M12 3 3 8l9 5 9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5";

/** Appended to a metric's name, it gives the key of the half-width of its confidence interval. */
const HALF_WIDTH_SUFFIX = "_margin";

const getVersionLabel = ({ model, version }) => `${model} v${version}`;

/** @param {import("../main.js").PageContext} context */
export async function render({ catalogApi, isAdmin }) {
  const actionResult = h("div");
  const comparisonPanel = createRegion("Comparison");
  const modelPanels = h("div.stack");
  /** The versions to compare, by checkbox, in order of selection. */
  const selection = new Map();

  function updateSelection(version, checkbox) {
    if (checkbox.checked) selection.set(checkbox, version);
    else selection.delete(checkbox);
    if (selection.size > 2) {
      const [earliestCheckbox] = selection.keys();
      earliestCheckbox.checked = false;
      selection.delete(earliestCheckbox);
    }
    const [older, newer] = [...selection.values()].sort(
      (first, second) => new Date(first.created_at) - new Date(second.created_at),
    );
    setChildren(comparisonPanel, newer && renderComparison(older, newer));
    if (newer) comparisonPanel.scrollIntoView({ block: "nearest" });
  }

  /** Creates a button that replaces `liveVersion` with `targetVersion`, or withdraws it if there is no target. */
  function createActionButton(label, action, liveVersion, targetVersion, extraFields) {
    return createButton(label, async () => {
      const question = targetVersion
        ? `Make ${getVersionLabel(targetVersion)} live?`
        : `Stop serving ${getVersionLabel(liveVersion)}?`;
      if (!(await confirmAction(question, label))) return;
      await renderAsync(actionResult, async () => {
        const { model } = targetVersion ?? liveVersion;
        // With expected_version, the API returns 409 if the live version has changed since this page was rendered.
        const body = { model, expected_version: liveVersion?.version, ...extraFields };
        try {
          await catalogApi.post(`/versions/${action}`, body);
        } finally {
          await loadVersions();
        }
        return createNotice(
          targetVersion ? `${getVersionLabel(targetVersion)} is live.` : `${model} is withdrawn.`,
        );
      });
    });
  }

  function createRowAction(version, liveVersion) {
    if (version === liveVersion) return createActionButton("Withdraw", "withdraw", liveVersion);
    if (!["kept", "held"].includes(version.state)) return null;
    return createActionButton("Promote", "promote", liveVersion, version, { version: version.version });
  }

  function createVersionRow(version, liveVersion) {
    const checkbox = h("input", {
      type: "checkbox",
      "aria-label": `Compare ${getVersionLabel(version)}`,
      onchange: ({ target }) => updateSelection(version, target),
    });
    return [
      h("label.checkbox-field", checkbox, `v${version.version}`),
      createBadge(version.state),
      formatDateTime(version.created_at),
      ...formatMetricCells(version),
      isAdmin && createRowAction(version, liveVersion),
    ];
  }

  function createModelPanel([modelName, versions]) {
    const liveVersion = versions.find((version) => version.state === "live");
    const rollbackTarget = versions.find((version) => version.rollback_target);
    const rollbackButton =
      isAdmin && rollbackTarget && createActionButton("Roll back", "rollback", liveVersion, rollbackTarget);
    const rows = versions.map((version) => createVersionRow(version, liveVersion));
    const rejectionNotices = versions
      .filter((version) => version.state === "held")
      .map((version) => createNotice(`${getVersionLabel(version)} was not promoted: ${version.reason}.`));
    return h(
      "section.panel.stack.versions",
      { "aria-label": modelName },
      createHeading(modelName, rollbackButton),
      createTable(["Version", "State", "Trained", ...METRIC_COLUMNS, "Action"], rows),
      rejectionNotices,
    );
  }

  async function loadVersions() {
    const { versions } = await catalogApi.get("/versions");
    selection.clear();
    setChildren(comparisonPanel);
    const panels = [...Map.groupBy(versions, (version) => version.model)].map(createModelPanel);
    setChildren(
      modelPanels,
      panels.length ? panels : createPanel(null, createEmptyState("No model is trained yet.")),
    );
  }

  await loadVersions();
  return [
    !isAdmin &&
      createNotice("This key can compare versions. Promoting or rolling back requires the scope admin."),
    actionResult,
    modelPanels,
    comparisonPanel,
  ];
}

function renderComparison(older, newer) {
  const versionLabels = [getVersionLabel(older), getVersionLabel(newer)];
  const metricRows = Object.keys({ ...older.metrics, ...newer.metrics })
    .filter((name) => !name.endsWith(HALF_WIDTH_SUFFIX))
    .map((name) => createMetricRow(name, older.metrics, newer.metrics));
  const differenceRows = ["sizes", "settings"].flatMap((field) =>
    Object.keys(older[field])
      .filter((name) => name in newer[field])
      .map((name) => [h("code", name), formatValue(older[field][name]), formatValue(newer[field][name])])
      .filter(([, olderValue, newerValue]) => olderValue !== newerValue),
  );
  return [
    createHeading(versionLabels.join(" vs. ")),
    older.judged_on !== newer.judged_on &&
      createNotice(
        `The metrics are not comparable: the versions were evaluated on ${older.judged_on} and ${newer.judged_on}.`,
      ),
    h(
      "div.columns",
      metricRows.length
        ? createTable(["Test metric", ...versionLabels, "Change"], metricRows)
        : createEmptyState("There was too little data for a test split."),
      differenceRows.length
        ? createTable(["Data and settings", ...versionLabels], differenceRows)
        : createEmptyState("The versions' shared data sizes and settings are equal."),
    ),
  ];
}

function createMetricRow(name, olderMetrics, newerMetrics) {
  const halfWidthKey = name + HALF_WIDTH_SUFFIX;
  const renderValue = (metrics) =>
    metrics[name] != null && [
      formatNumber(metrics[name]),
      metrics[halfWidthKey] && h("small", ` ±${formatNumber(metrics[halfWidthKey])}`),
    ];
  const change = newerMetrics[name] - olderMetrics[name];
  // Only a change beyond the confidence interval is colored.
  let className = "muted";
  if (Math.abs(change) > newerMetrics[halfWidthKey]) className = change > 0 ? "improved" : "regressed";
  return [
    formatIdentifier(name),
    renderValue(olderMetrics),
    renderValue(newerMetrics),
    !Number.isNaN(change) && h(`span.${className}`, (change > 0 ? "+" : "") + formatNumber(change)),
  ];
}
