/** @file The Search page: full-text and semantic item search. */
import { createEmptyState, createHeading, createRegion, renderAsync } from "../components.js";
import { h } from "../dom.js";
import { createField, createInput, createSubmitButton, createUrlBoundForm, getFormValues } from "../forms.js";
import { createItemList, createModelBadge } from "../item-list.js";

export const title = "Search";
export const subtitle = "Search by keyword, author or id. The text model adds semantic search.";
export const iconPath = "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M15.5 15.5 20 20";

/** @param {import("../main.js").PageContext} context */
export function render({ catalogApi, params }) {
  const results = createRegion("Results");
  const runSearch = ({ q: query, filter }) =>
    renderAsync(results, async () => {
      if (!query.trim()) return createEmptyState("Enter a search query.");
      const response = await catalogApi.get("/search", { q: query, filter, k: 30 });
      return [createHeading("Results", createModelBadge(response)), createItemList(response)];
    });
  const fields = h(
    "div.fields",
    createField("Search query", createInput("q", { type: "search" }), { isWide: true }),
    createField("Filter", createInput("filter", { placeholder: "year >= 2010" })),
    createSubmitButton("Search"),
  );
  const form = createUrlBoundForm(params, runSearch, fields);
  runSearch(getFormValues(form));
  return [form, results];
}
