/** @file The Jobs page: starts and cancels training jobs, and polls their progress. */
import { parseJsonOrString, sendRequest } from "../api.js";
import {
  confirmAction,
  createBadge,
  createButton,
  createEmptyState,
  createErrorNotice,
  createHeading,
  createNotice,
  createRegion,
  createStatistics,
  createTable,
  renderAsync,
} from "../components.js";
import { h, markCurrent, setChildren } from "../dom.js";
import {
  METRIC_COLUMNS,
  formatDateTime,
  formatDuration,
  formatIdentifier,
  formatMetricCells,
  formatNumber,
  formatValue,
} from "../format.js";
import { createField, createForm, createInput, createSelect, createSubmitButton } from "../forms.js";
import { createLearningCurves } from "../learning-curves.js";
import { saveStateInUrl } from "../router.js";

export const title = "Jobs";
export const subtitle = "Live training progress. Each model is published as soon as it is trained.";
export const iconPath = "M3 12h4l3-8 4 16 3-8h4";

const ACTIVE_POLL_INTERVAL_MS = 700;
const IDLE_POLL_INTERVAL_MS = 4000;

const isUnfinished = (job) => job.state === "queued" || job.state === "running";
const getJobTitle = (job) =>
  job.kind === "train" ? `Train ${job.model ?? "all models"}` : `${job.kind} ${job.model ?? ""}`;

/** @param {import("../main.js").PageContext} context */
export async function render({ catalogApi, catalogName, params, signal, isAdmin }) {
  const jobList = h("section.panel", { "aria-label": "Jobs" });
  const pollError = h("div");
  const cancelError = h("div");
  const jobDetails = h("div.stack");
  // The button is not re-rendered with the details, so that it keeps the focus and loses no click.
  const cancelControl = h("div", createButton("Cancel", cancelJob));
  const jobPanel = createRegion("Job", jobDetails, cancelControl, cancelError);
  jobPanel.hidden = true;

  let selectedJobId = params.get("job");
  let displayedJob = null;
  let renderedListKey = null;
  let pollTimer = null;
  let pollCount = 0;

  function selectJob(jobId) {
    selectedJobId = jobId;
    saveStateInUrl({ job: jobId });
    return pollJobs();
  }

  async function cancelJob() {
    const jobId = displayedJob.id;
    const question = "Cancel this job? Models that it has already published stay live.";
    if (!(await confirmAction(question, "Cancel the job"))) return;
    await renderAsync(cancelError, () => sendRequest("DELETE", `v1/jobs/${jobId}`).then(pollJobs));
  }

  function updateJobList(jobs) {
    const listKey = jobs.map(({ id, state }) => id + state).join();
    if (listKey === renderedListKey) return;
    renderedListKey = listKey;
    const focusedJobId = jobList.contains(document.activeElement) && document.activeElement.dataset.id;
    const listItems = jobs.map((job) => createJobListItem(job, selectJob));
    setChildren(
      jobList,
      jobs.length ? h("ol.list.scroll-y", listItems) : createEmptyState("No job has run yet."),
    );
    if (focusedJobId) jobList.querySelector(`[data-id="${focusedJobId}"]`)?.focus();
  }

  function updateJobPanel(job) {
    displayedJob = job;
    jobPanel.hidden = false;
    cancelControl.hidden = !(isAdmin && job.kind === "train" && isUnfinished(job));
    setChildren(jobDetails, renderJobDetails(job));
  }

  async function pollJobs() {
    const pollNumber = ++pollCount;
    let isActive = false;
    clearTimeout(pollTimer);
    try {
      const { jobs } = await sendRequest("GET", "v1/jobs", { catalog: catalogName, k: 30 });
      const jobId = selectedJobId ?? jobs[0]?.id;
      // The list omits the learning curves, so the displayed job is fetched separately.
      const isOutdated = jobId && (jobId !== displayedJob?.id || isUnfinished(displayedJob));
      const updatedJob = isOutdated && (await sendRequest("GET", `v1/jobs/${encodeURIComponent(jobId)}`));
      if (pollNumber !== pollCount) return;
      setChildren(pollError);
      updateJobList(jobs);
      if (updatedJob) updateJobPanel(updatedJob);
      markCurrent(jobList, displayedJob && jobList.querySelector(`[data-id="${displayedJob.id}"]`));
      isActive = jobs.some(isUnfinished) && !document.hidden;
    } catch (error) {
      if (pollNumber !== pollCount) return;
      if (error.status === 404) selectedJobId = null;
      setChildren(pollError, createErrorNotice(error));
    }
    const delay = isActive ? ACTIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS;
    pollTimer = setTimeout(() => signal.aborted || pollJobs(), delay);
  }

  const [trainingForm] = await Promise.all([
    isAdmin
      ? createTrainingForm(catalogApi, (job) => selectJob(job.id))
      : createNotice("This key can view jobs. Starting or cancelling one requires the scope admin."),
    pollJobs(),
  ]);
  return [trainingForm, pollError, h("div.split", jobList, jobPanel)];
}

function createJobListItem(job, onSelect) {
  const label = h("span", h("b", getJobTitle(job)), h("small", formatDateTime(job.created_at)));
  const attributes = { "data-id": job.id, onclick: () => onSelect(job.id) };
  return h("li", h("button.list-item", attributes, label, createBadge(job.state)));
}

function renderJobDetails(job) {
  const metadata = [
    job.id,
    `by ${job.trigger}`,
    job.started_at && formatDuration(job.started_at, job.finished_at),
    ...Object.entries(job.settings).map(([name, value]) => `${name}=${formatValue(value)}`),
  ];
  const metrics = Object.entries(job.figures ?? {}).map(([name, value]) => [
    formatIdentifier(name),
    formatNumber(value),
  ]);
  const resultRows = job.results.map((result) => [
    h("b", result.model),
    createBadge(result.state),
    result.version,
    ...formatMetricCells(result),
    result.reason,
  ]);
  return [
    h(
      "div",
      createHeading(getJobTitle(job), createBadge(job.state)),
      h("small", metadata.filter(Boolean).join(" · ")),
    ),
    isUnfinished(job) && createProgressBar(job),
    isUnfinished(job) && metrics.length > 0 && createStatistics(metrics),
    job.error && createErrorNotice({ message: job.error }),
    createLearningCurves(job.curves),
    resultRows.length > 0 &&
      createTable(["Model", "State", "Version", ...METRIC_COLUMNS, "Note"], resultRows),
  ];
}

function createProgressBar({ stage, progress }) {
  return h(
    "div",
    h("p.row.space-between", h("span", stage), h("b", `${Math.floor(100 * progress)}%`)),
    h("progress", { value: progress, "aria-label": "Progress" }),
  );
}

/** Parses space-separated `NAME=VALUE` assignments, as in `edgewise train --set`. */
function parseModelSettings(text) {
  const assignments = text.split(/\s+/).filter(Boolean);
  const entries = assignments.map((assignment) => {
    const [, name, value] = assignment.match(/^([^=]+)=(.*)$/) ?? [];
    if (!name) throw new Error(`The setting “${assignment}” must have the form NAME=VALUE.`);
    return [name, parseJsonOrString(value)];
  });
  return Object.fromEntries(entries);
}

function createSettingsReference(modelName, schema) {
  const rows = Object.entries(schema?.properties ?? {}).map(([name, property]) => [
    h("code", name),
    formatValue(property.default),
    property.description,
  ]);
  if (!rows.length) return null;
  return h(
    "details",
    h("summary", `Settings of ${modelName}`),
    createTable(["Name", "Default", "Description"], rows),
  );
}

async function createTrainingForm(catalogApi, onJobCreated) {
  const { models: schemasByModel } = await sendRequest("GET", "v1/models");
  const submitError = h("div");
  const settingsReference = h("div");
  const modelSelect = createSelect("model", [["", "All applicable models"], ...Object.keys(schemasByModel)], {
    onchange: ({ target }) =>
      setChildren(settingsReference, createSettingsReference(target.value, schemasByModel[target.value])),
  });
  const startTraining = ({ model, settings }) =>
    renderAsync(submitError, async () => {
      const job = await catalogApi.post("/jobs", {
        model: model || null,
        settings: parseModelSettings(settings),
      });
      await onJobCreated(job);
    });
  const fields = h(
    "div.fields",
    createField("Model", modelSelect),
    createField("Settings", createInput("settings", { placeholder: "epochs=20 seed=1" }), { isWide: true }),
    createSubmitButton("Train"),
  );
  return createForm(startTraining, fields, settingsReference, submitError);
}
