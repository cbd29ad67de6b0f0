/** @file Ranked lists of items. */
import { createBadge, createEmptyState, createNotice } from "./components.js";
import { h } from "./dom.js";
import { formatDate, formatNumber } from "./format.js";
import { buildPageUrl } from "./router.js";

/** Returns the item's title, or its id if it has none. */
export const getItemTitle = (item) => item.title || item.id;

/** Returns the URL of the playground with the items similar to `itemId`. */
export const buildItemUrl = (itemId) => buildPageUrl("playground", { item: itemId });

/** Creates a badge with the model and version that produced a response, if any. */
export const createModelBadge = ({ model, version }) =>
  model && createBadge(version ? `${model} v${version}` : model, "live");

/**
 * Renders the items and the note of a ranked-list response.
 * @param {{items: object[], note?: string, fallback?: boolean}} response
 * @param {(item: object, element: HTMLElement) => void} [onSelect] The click handler. Without one, each item
 *   links to its similar items.
 */
export function createItemList(response, onSelect) {
  const { items, note, fallback } = response;
  const notice = note && createNotice(fallback ? `${note} These are popular items.` : note);
  if (!items.length) return notice || createEmptyState("No items match.");
  const listItems = items.map((item, index) => createListItem(item, index + 1, onSelect));
  return [notice, h("ol.list", listItems)];
}

function createListItem(item, rank, onSelect) {
  const reasonText = item.reasons?.[0]?.text;
  const reason = reasonText && h("small.reason", { title: reasonText }, reasonText);
  const content = [
    h("small.rank", rank),
    h("span", h("b", getItemTitle(item)), h("small", formatItemMetadata(item)), reason),
    h("small", { title: "Score" }, formatNumber(item.score)),
  ];
  const element = onSelect
    ? h("button.list-item", { type: "button", onclick: () => onSelect(item, element) }, content)
    : h("a.list-item", { href: buildItemUrl(item.id) }, content);
  element.dataset.id = item.id;
  return h("li", element);
}

function formatItemMetadata(item) {
  const date = item.published_at ? formatDate(item.published_at) : item.attributes?.year;
  const fields = [item.id, item.categories?.join(", "), item.authors?.slice(0, 3).join(", "), date];
  return fields.filter(Boolean).join(" · ");
}
