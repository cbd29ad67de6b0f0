/** @file The Map page: a scatter plot of a model's item embeddings, projected to two dimensions. */
import {
  PALETTE_SIZE,
  createEmptyState,
  createHeading,
  createRegion,
  getPaletteColor,
  renderAsync,
} from "../components.js";
import { h, setChildren, svg } from "../dom.js";
import { formatCount } from "../format.js";
import {
  createField,
  createInput,
  createSelect,
  createSubmitButton,
  createUrlBoundForm,
  getFormValues,
} from "../forms.js";
import { buildItemUrl, createItemList, createModelBadge, getItemTitle } from "../item-list.js";

export const title = "Map";
export const subtitle =
  "A t-SNE projection of item embeddings. Similar items are close; the axes have no meaning.";
export const iconPath = "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14";

const PLOT_WIDTH = 900;
const PLOT_HEIGHT = 640;
const PLOT_MARGIN = 36;
const STEP_BY_KEY = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** @param {import("../main.js").PageContext} context */
export async function render({ catalogApi, params }) {
  const { models } = await catalogApi.get("");
  const modelNames = models.filter((model) => model.indexed).map((model) => model.name);
  if (!modelNames.length) {
    return createEmptyState(
      "No live model has embeddings. Train `bigi`, `voprec` or `text`; `blend` has none.",
    );
  }
  const results = h("div");
  const loadMap = ({ model, find }) =>
    renderAsync(results, async () => renderMap(catalogApi, await catalogApi.get("/map", { model }), find));
  const fields = h(
    "div.fields",
    createField("Model", createSelect("model", [["", "Default"], ...modelNames])),
    createField("Highlight", createInput("find", { placeholder: "Part of a title or category" }), {
      isWide: true,
    }),
    createSubmitButton("Show"),
  );
  const form = createUrlBoundForm(params, loadMap, fields);
  loadMap(getFormValues(form));
  return [form, results];
}

/** Returns the most frequent categories in descending order, at most one per palette color. */
function findTopCategories(points) {
  const categorizedPoints = points.filter((point) => point.category);
  return [...Map.groupBy(categorizedPoints, (point) => point.category)]
    .sort(([, firstGroup], [, secondGroup]) => secondGroup.length - firstGroup.length)
    .slice(0, PALETTE_SIZE)
    .map(([category]) => category);
}

function getCategoryColor(category, topCategories) {
  if (!topCategories.length) return getPaletteColor(0);
  const index = topCategories.indexOf(category);
  return index >= 0 ? getPaletteColor(index) : "var(--border-strong)";
}

function renderMap(catalogApi, response, highlightText) {
  const topCategories = findTopCategories(response.points);
  const searchTerm = highlightText.trim().toLowerCase();
  const isHighlighted = (point) =>
    `${getItemTitle(point)} ${point.category ?? ""}`.toLowerCase().includes(searchTerm);
  const detailPanel = createRegion(
    "Selected item",
    createEmptyState("Select a point by clicking or with the arrow keys."),
  );
  const tooltip = svg("text", {});
  const points = response.points.toSorted((first, second) => first.x - second.x).map(createPlotPoint);
  let selectedPoint = null;

  function createPlotPoint(item) {
    const cx = PLOT_MARGIN + item.x * (PLOT_WIDTH - 2 * PLOT_MARGIN);
    const cy = PLOT_MARGIN + item.y * (PLOT_HEIGHT - 2 * PLOT_MARGIN);
    const point = { ...item, cx, cy };
    point.marker = svg("circle", {
      cx,
      cy,
      r: response.points.length > 300 ? 5 : 7,
      "--color": getCategoryColor(item.category, topCategories),
      class: !isHighlighted(item) && "dimmed",
      onclick: () => selectPoint(point),
      onpointerenter: () => showTooltip(point),
    });
    return point;
  }

  function showTooltip(point) {
    const isInRightHalf = point.cx > PLOT_WIDTH / 2;
    tooltip.setAttribute("x", point.cx + (isInRightHalf ? -14 : 14));
    tooltip.setAttribute("y", point.cy - 10);
    tooltip.setAttribute("text-anchor", isInRightHalf ? "end" : "start");
    setChildren(tooltip, getItemTitle(point).slice(0, 60));
  }

  function selectPoint(point) {
    selectedPoint = point;
    showTooltip(point);
    for (const { marker } of points) marker.classList.toggle("selected", marker === point.marker);
    renderAsync(detailPanel, async (isLatest) => {
      const neighbors = await catalogApi.get("/similar", { item: point.id, model: response.model, k: 8 });
      if (isLatest()) {
        const neighborIds = new Set(neighbors.items.map((item) => item.id));
        for (const { id, marker } of points) marker.classList.toggle("neighbor", neighborIds.has(id));
      }
      return [
        createHeading(h("a", { href: buildItemUrl(point.id) }, getItemTitle(point))),
        h("small", "Nearest neighbors in the embedding space"),
        createItemList(neighbors),
      ];
    });
  }

  function selectAdjacentPoint(event) {
    const step = STEP_BY_KEY[event.key];
    const highlightedPoints = points.filter(isHighlighted);
    if (!step || !highlightedPoints.length) return;
    event.preventDefault();
    selectPoint(
      highlightedPoints.at((highlightedPoints.indexOf(selectedPoint) + step) % highlightedPoints.length),
    );
  }

  const plotAttributes = {
    class: "map canvas",
    viewBox: `0 0 ${PLOT_WIDTH} ${PLOT_HEIGHT}`,
    tabindex: 0,
    role: "application",
    "aria-label": "Map. The arrow keys select the next or previous item.",
    onkeydown: selectAdjacentPoint,
  };
  const markers = points.map((point) => point.marker);
  const plot = svg("svg", plotAttributes, markers, tooltip);
  const legendItems = topCategories.map((category, index) =>
    h("small.legend-item", { "--color": getPaletteColor(index) }, category),
  );
  const plotTitle =
    points.length < response.total
      ? `The ${formatCount(points.length)} most popular of ${formatCount(response.total)} items`
      : `${formatCount(points.length)} items`;
  const heading = createHeading(plotTitle, createModelBadge(response));
  return h(
    "div.split.reverse",
    h("section.panel.stack", heading, plot, h("div.row", legendItems)),
    detailPanel,
  );
}
