/** @file The Playground page: compares two models' recommendations or similar items, and explains them. */
import {
  createBadge,
  createEmptyState,
  createErrorNotice,
  createHeading,
  createNotice,
  createRegion,
  renderAsync,
  renderInlineCode,
} from "../components.js";
import { h, markCurrent, setChildren } from "../dom.js";
import { createExplanation } from "../explanations.js";
import { formatCount, formatDate, formatNumber } from "../format.js";
import {
  createCheckbox,
  createDatalist,
  createField,
  createInput,
  createSelect,
  createSubmitButton,
  createUrlBoundForm,
  getFormValues,
} from "../forms.js";
import { buildItemUrl, createItemList, createModelBadge, getItemTitle } from "../item-list.js";
import { buildPageUrl } from "../router.js";

export const title = "Playground";
export const subtitle = "Compare two models, apply ranking options and inspect the reasons for each item.";
export const iconPath = "M4 5h6v14H4zM14 5h6v14h-6z";

const DEFAULT_K = 6;
/** The options whose text is a list separated by semicolons. */
const LIST_OPTIONS = ["boost", "cap", "exclude", "history"];
const SYNTAX_HELP =
  "A filter combines conditions such as `year >= 1990` or `category in (Drama, 'Film noir')` with `and`, `or` " +
  "and `not`. A boost is `FILTER:FACTOR` and a cap is `FIELD:COUNT`. Separate several boosts, caps or ids with `;`.";

/** The query modes. Each key is also the name of the request parameter that holds the id. */
const MODES = {
  user: {
    tabLabel: "Recommendations",
    idLabel: "User",
    submitLabel: "Recommend",
    emptyMessage: "Enter a user id.",
    capability: "recommend",
    route: "/recommendations",
    checkbox: { label: "Include seen items", name: "include_seen" },
    loadDetails: loadUserHistory,
  },
  item: {
    tabLabel: "Similar items",
    idLabel: "Item",
    submitLabel: "Find similar",
    emptyMessage: "This catalog has no items yet. Load some with `edgewise load`.",
    capability: "similar",
    route: "/similar",
    checkbox: { label: "Exclude linked papers", name: "exclude_linked" },
    loadDetails: loadItemDetails,
  },
};

/** Orders models like the API's default: blend first, then by test metric. It only affects the form's defaults. */
const getModelPriority = ({ name, metrics }) =>
  name === "blend" ? Infinity : (metrics.auc ?? metrics.ndcg ?? 0);

/** @param {import("../main.js").PageContext} context */
export async function render({ catalogApi, params, canReadUsers }) {
  const [summary, examples] = await Promise.all([catalogApi.get(""), catalogApi.get("/examples")]);
  const exampleOptions = {
    user: examples.users.map((id) => [id]),
    item: examples.items.map(({ id, name }) => [id, name]),
  };
  const isUserRequested = params.has("user") || params.get("mode") === "user";
  const modeName = !params.has("item") && (isUserRequested || examples.users.length) ? "user" : "item";
  const mode = MODES[modeName];
  const modelNames = summary.models
    .filter((model) => model.abilities.includes(mode.capability))
    .toSorted((first, second) => getModelPriority(second) - getModelPriority(first))
    .map((model) => model.name);
  const secondModelSelect = createSelect("second", [["none", "None"], ...modelNames]);
  secondModelSelect.value = modelNames[1] ?? "none";

  const results = h("div.stack");
  const canExplain = modeName === "item" || canReadUsers;
  const runQuery = (values) =>
    setChildren(results, renderComparison(catalogApi, modeName, canExplain, values));
  const defaultId = exampleOptions[modeName][0]?.[0];
  const filterInput = createInput("filter", { placeholder: "category = Drama and year >= 1990" });
  const form = createUrlBoundForm(
    params,
    runQuery,
    h(
      "div.fields",
      createField(
        mode.idLabel,
        createInput(modeName, { list: "examples", value: defaultId, required: true }),
      ),
      createField("Model", createSelect("first", [["", "Default"], ...modelNames])),
      createField("Compare with", secondModelSelect),
      createField("Filter", filterInput, { isWide: true }),
      createSubmitButton(mode.submitLabel),
    ),
    createRankingOptions(modeName, summary),
    createDatalist("examples", exampleOptions[modeName]),
  );
  const initialValues = getFormValues(form);
  if (initialValues[modeName]) runQuery(initialValues);
  else setChildren(results, createEmptyState(mode.emptyMessage));

  // Without the scope `users`, the API returns no example users, but an id can still be entered.
  const hasUnlistedUsers = !canReadUsers && summary.sizes.users > 0;
  const tabs = Object.keys(MODES)
    .filter((name) => exampleOptions[name].length || (name === "user" && hasUnlistedUsers))
    .map((name) => createModeTab(name, exampleOptions[name][0]?.[0], name === modeName));
  if (tabs.length > 1) form.prepend(h("div.tabs", tabs));
  return [form, results];
}

function createModeTab(modeName, exampleId, isCurrent) {
  const href = buildPageUrl("playground", exampleId ? { [modeName]: exampleId } : { mode: modeName });
  return h("a", { href, "aria-current": isCurrent && "true" }, MODES[modeName].tabLabel);
}

function createRankingOptions(modeName, summary) {
  const { checkbox } = MODES[modeName];
  const fields = [
    createField(
      "Item count (k)",
      createInput("k", { type: "number", min: 1, max: 100, placeholder: DEFAULT_K }),
    ),
    createField("Boost", createInput("boost", { placeholder: "category = Drama:2" }), { isWide: true }),
    createField("Cap", createInput("cap", { placeholder: "categories:2" })),
    createField("Excluded ids", createInput("exclude")),
    modeName === "user" && createField("Session item ids", createInput("history")),
    createField(
      "Diversity",
      createInput("diversity", { type: "range", min: 0, max: 1, step: 0.1, value: 0 }),
    ),
    createCheckbox(checkbox.label, checkbox.name),
  ];
  const fieldNames = [
    "id",
    "title",
    "categories",
    "authors",
    "published_at",
    ...Object.keys(summary.attributes),
  ];
  const help = h("small", renderInlineCode(SYNTAX_HELP), ` Fields: ${fieldNames.join(", ")}.`);
  return h("details", h("summary", "Ranking options"), h("div.stack", h("div.fields", fields), help));
}

/** Returns the result panels, which are filled as their responses arrive. */
function renderComparison(catalogApi, modeName, canExplain, { first, second, k, ...query }) {
  const { route, loadDetails } = MODES[modeName];
  for (const name of LIST_OPTIONS) query[name] = query[name]?.split(";").map((value) => value.trim());
  const detailPanel = h("section.panel.stack");
  const explanationPanel = createRegion("Reasons");
  const columns = h("div.columns", detailPanel);

  function showExplanation(item, element) {
    markCurrent(columns, element);
    setChildren(
      explanationPanel,
      canExplain
        ? createExplanation(catalogApi, item)
        : createNotice("Reasons require a key with the scope users."),
    );
  }

  function selectItem(item, element) {
    showExplanation(item, element);
    explanationPanel.scrollIntoView({ block: "nearest" });
  }

  async function loadModelColumn(model, columnIndex) {
    const modelLabel = model || "Default";
    const panel = createRegion(columnIndex === 0 ? "First list" : "Second list", createHeading(modelLabel));
    columns.append(panel);
    let items = [];
    await renderAsync(panel, async () => {
      try {
        const response = await catalogApi.get(route, {
          ...query,
          model,
          k: k || DEFAULT_K,
          explain: canExplain,
        });
        items = response.items;
        return [createHeading(modelLabel, createModelBadge(response)), createItemList(response, selectItem)];
      } catch (error) {
        return [createHeading(modelLabel), createErrorNotice(error)];
      }
    });
    if (columnIndex === 0 && items.length) showExplanation(items[0], panel.querySelector(".list-item"));
    return { panel, itemIds: new Set(items.map((item) => item.id)) };
  }

  const modelNames = second === "none" ? [first] : [first, second];
  Promise.all(modelNames.map(loadModelColumn)).then(highlightSharedItems);
  if (canExplain) renderAsync(detailPanel, () => loadDetails(catalogApi, query[modeName]));
  else
    setChildren(
      detailPanel,
      createHeading("History"),
      createNotice("The history requires a key with the scope users."),
    );
  return [columns, explanationPanel];
}

function highlightSharedItems(modelColumns) {
  if (modelColumns.length < 2) return;
  const sharedIds = modelColumns[0].itemIds.intersection(modelColumns[1].itemIds);
  if (!sharedIds.size) return;
  for (const { panel } of modelColumns) {
    for (const element of panel.querySelectorAll(".list-item")) {
      element.classList.toggle("shared", sharedIds.has(element.dataset.id));
    }
    panel.querySelector(".row .row").prepend(createBadge(`${sharedIds.size} in both`, "held"));
  }
}

async function loadUserHistory(catalogApi, userId) {
  const { events, total } = await catalogApi.get("/users/history", { user: userId, k: 100 });
  return [
    createHeading("History", h("small", `${formatCount(total)} events, newest first`)),
    events.length
      ? h("ol.list.scroll-y", events.map(createEventListItem))
      : createEmptyState("This user has no events."),
  ];
}

function createEventListItem({ item: itemId, title, type, weight, at: timestamp, strength }) {
  const metadata = [type, weight !== null && formatNumber(weight), timestamp && formatDate(timestamp)];
  const label = h("span", h("b", title || itemId), h("small", metadata.filter(Boolean).join(" · ")));
  const dislikeBadge = strength < 0 && createBadge("dislike", "failed");
  return h("li", h("a.list-item", { href: buildItemUrl(itemId) }, label, dislikeBadge));
}

async function loadItemDetails(catalogApi, itemId) {
  const item = await catalogApi.get("/items", { id: itemId });
  // This request fails if the catalog has no keyphrase model.
  const { keyphrases = [] } = await catalogApi.get("/keyphrases", { item: itemId, k: 6 }).catch(() => ({}));
  const flagBadges = ["hidden", "placeholder"]
    .filter((flag) => item[flag])
    .map((flag) => createBadge(flag, "held"));
  const keyphraseBadges = keyphrases.map((keyphrase) => createBadge(keyphrase.text, "post"));
  const metadata = [item.id, ...(item.categories ?? []), ...(item.authors ?? []).slice(0, 8)];
  return [
    createHeading(getItemTitle(item), flagBadges),
    h("small", metadata.join(" · ")),
    item.text && h("p.scroll-y", item.text.slice(0, 2000)),
    h("div.row", keyphraseBadges),
  ];
}
