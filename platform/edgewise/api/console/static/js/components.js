/** @file UI components that the pages share. */
import { h, setChildren } from "./dom.js";

/** The number of `--palette-N` colors in theme.css. */
export const PALETTE_SIZE = 8;

/** Returns a categorical CSS color. Indices beyond the palette wrap around. */
export const getPaletteColor = (index) => `var(--palette-${index % PALETTE_SIZE})`;

/** Converts text in backticks, which the API's messages use for commands, to `code` elements. */
export const renderInlineCode = (text = "") =>
  text.split("`").map((segment, index) => (index % 2 ? h("code", segment) : segment));

/** Creates a status message. */
export const createNotice = (text) => h("p.notice", { role: "status" }, renderInlineCode(text));

/** Creates an alert with `error.message`. */
export const createErrorNotice = (error) =>
  h("p.notice.error", { role: "alert" }, renderInlineCode(error.message));

/** Creates the placeholder for a view without content. */
export const createEmptyState = (text) => h("p.empty-state", renderInlineCode(text));

/** Creates a badge. `variant` is the CSS class that selects its color. */
export const createBadge = (text, variant = text) => h(`span.badge.${variant}`, text);

/** Creates a section heading, with `accessories` aligned to the right. */
export const createHeading = (title, ...accessories) =>
  h("div.row.space-between", h("h2", title), h("div.row", accessories));

/** Creates a panel, with a heading unless `title` is null. */
export const createPanel = (title, ...content) =>
  h("section.panel.stack", title && createHeading(title), content);

/** Creates a panel that is an ARIA region named `label`. */
export const createRegion = (label, ...content) => h("section.panel.stack", { "aria-label": label }, content);

/** Creates a secondary button. */
export const createButton = (label, onclick) => h("button.small", { type: "button", onclick }, label);

/**
 * Creates a horizontally scrollable table.
 * @param {string[]} columnNames
 * @param {import("./dom.js").Content[][]} rows
 */
export function createTable(columnNames, rows) {
  const headerCells = columnNames.map((name) => h("th", { scope: "col" }, name));
  const createCell = (content) => h("td", content);
  const bodyRows = rows.map((row) => h("tr", row.map(createCell)));
  return h(
    "div.scroll-x",
    { tabindex: 0 },
    h("table", h("thead", h("tr", headerCells)), h("tbody", bodyRows)),
  );
}

/** Creates a description list from `[name, value]` pairs. */
export function createStatistics(entries) {
  const createEntry = ([name, value]) => h("div", h("dt", name), h("dd", value));
  return h("dl.statistics", entries.map(createEntry));
}

/** The token of each container's most recent `renderAsync` call. */
const latestRenderTokens = new WeakMap();

/**
 * Replaces the children of `container` with the result of `loadContent`, or with its error.
 * The result is discarded if a later call for the same container has started.
 * @param {Element} container
 * @param {(isLatest: () => boolean) => any} loadContent Returns content, or a promise of it.
 */
export async function renderAsync(container, loadContent) {
  const token = Symbol();
  const isLatest = () => latestRenderTokens.get(container) === token;
  latestRenderTokens.set(container, token);
  container.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await loadContent(isLatest);
  } catch (error) {
    content = createErrorNotice(error);
  }
  if (!isLatest()) return;
  container.removeAttribute("aria-busy");
  setChildren(container, content);
}

/**
 * Shows a modal confirmation dialog.
 * @returns {Promise<boolean>} Whether the user pressed the button `actionLabel`.
 */
export function confirmAction(question, actionLabel) {
  const buttons = [
    h("button.primary", { onclick: () => dialog.close("confirmed") }, actionLabel),
    h("button", { onclick: () => dialog.close(""), autofocus: true }, "Back"),
  ];
  const content = h("div.stack", h("p", question), h("div.row", buttons));
  const dialog = h("dialog.panel", { "aria-label": actionLabel }, content);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "confirmed");
    });
  });
}
