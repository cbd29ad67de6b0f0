/** @file The Catalogs page: one summary card per catalog. */
import { createCatalogApi } from "../api.js";
import {
  createBadge,
  createEmptyState,
  createHeading,
  createNotice,
  createRegion,
  createStatistics,
  createTable,
  renderAsync,
} from "../components.js";
import { h } from "../dom.js";
import { METRIC_COLUMNS, formatCount, formatMetricCells } from "../format.js";
import { buildPageUrl } from "../router.js";

export const title = "Catalogs";
export const subtitle = "The size and the live models of each catalog.";
export const iconPath = "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z";

/** @param {import("../main.js").PageContext} context */
export function render({ catalogNames, catalogName }) {
  const cards = catalogNames.map((name) => {
    const card = createRegion(name, createHeading(name));
    card.classList.toggle("current", name === catalogName);
    renderAsync(card, async () => renderSummary(await createCatalogApi(name).get("")));
    return card;
  });
  return h("div.cards", cards);
}

function renderSummary({ name, language, time_zone, news, sizes, event_weights, models, incomplete_loads }) {
  const nonzeroSizes = Object.entries(sizes)
    .filter(([, size]) => size)
    .map(([kind, size]) => [kind, formatCount(size)]);
  const eventWeights = Object.entries(event_weights).map(([type, weight]) => `${type} ${weight}`);
  const modelRows = models.map((model) => [
    [h("b", model.name), " ", h("small", `v${model.version}`)],
    ...formatMetricCells(model),
  ]);
  const trainLink = h("a", { href: buildPageUrl("jobs", { catalog: name }) }, "Train a model");
  return [
    createHeading(
      h("a", { href: buildPageUrl("playground", { catalog: name }) }, name),
      news && createBadge("news"),
      h("small", `${language} · ${time_zone}`),
    ),
    nonzeroSizes.length
      ? createStatistics(nonzeroSizes)
      : createEmptyState("The catalog is empty. Load data with `edgewise load`."),
    eventWeights.length > 0 && h("p", h("small", `Event weights: ${eventWeights.join(", ")}`)),
    incomplete_loads.map((command) => createNotice(`A load is running or was interrupted: \`${command}\``)),
    modelRows.length
      ? createTable(["Model", ...METRIC_COLUMNS], modelRows)
      : h("p.empty-state", "No model is trained yet. ", trainLink),
  ];
}
