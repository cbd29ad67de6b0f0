/** @file The entry point: authenticates the user and renders the page in the URL. */
import { UNAUTHORIZED_EVENT, createCatalogApi, getApiKey, sendRequest, setApiKey } from "./api.js";
import { createButton, createEmptyState, createErrorNotice, renderAsync } from "./components.js";
import { h, setChildren } from "./dom.js";
import * as catalogs from "./pages/catalogs.js";
import * as cypher from "./pages/cypher.js";
import * as jobs from "./pages/jobs.js";
import * as map from "./pages/map.js";
import * as playground from "./pages/playground.js";
import * as reference from "./pages/reference.js";
import * as search from "./pages/search.js";
import * as versions from "./pages/versions.js";
import { buildPageUrl, extractApiKeyFromUrl, getCurrentRoute } from "./router.js";
import { createShell, createSignInPage } from "./shell.js";

/**
 * The exports of a module in `pages/`.
 * @typedef {object} Page
 * @property {string} title
 * @property {string} subtitle
 * @property {string} iconPath SVG path data on a 24 x 24 grid.
 * @property {boolean} [isCatalogOptional] Whether the page is rendered even if no catalog exists.
 * @property {(context: PageContext) => any} render Returns the page's content, or a promise of it.
 */

/**
 * @typedef {object} PageContext
 * @property {string} catalogName The selected catalog.
 * @property {string[]} catalogNames The catalogs that the API key can access.
 * @property {import("./api.js").CatalogApi} catalogApi
 * @property {URLSearchParams} params The page's state from the URL.
 * @property {AbortSignal} signal Aborted when the user leaves the page.
 * @property {{scopes: string[], catalogs: ?string[]}} permissions Those of the API key.
 * @property {boolean} isAdmin
 * @property {boolean} canReadUsers
 */

/** @type {Record<string, Page>} */
const PAGES = { catalogs, playground, search, map, jobs, versions, cypher, reference };
const NO_CATALOG_MESSAGE =
  "There is no catalog yet. Run `edgewise demo`, or load your own files with `edgewise load`.";

let navigationController = new AbortController();

function signIn(apiKey, isPersistent) {
  setApiKey(apiKey, isPersistent);
  navigate();
}

function signOut(errorMessage) {
  navigationController.abort();
  setApiKey(null);
  document.title = "Sign in · Edgewise";
  setChildren(document.body, createSignInPage(errorMessage, signIn));
  document.querySelector("input").focus();
}

async function navigate() {
  const linkedApiKey = extractApiKeyFromUrl();
  if (linkedApiKey) setApiKey(linkedApiKey);
  if (!getApiKey()) return signOut();
  navigationController.abort();
  navigationController = new AbortController();
  const { signal } = navigationController;
  try {
    const [permissions, { catalogs: catalogNames }] = await Promise.all([
      sendRequest("GET", "v1/key"),
      sendRequest("GET", "v1/catalogs"),
    ]);
    if (!signal.aborted) renderPage(permissions, catalogNames, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 403) return signOut("The console requires an API key with the scope read or admin.");
    const panel = h("div.panel.stack", createErrorNotice(error), createButton("Retry", navigate));
    setChildren(document.body, h("main.centered-page", panel));
  }
}

function renderPage(permissions, catalogNames, signal) {
  const { pageName: requestedPageName, params } = getCurrentRoute();
  const pageName = Object.hasOwn(PAGES, requestedPageName) ? requestedPageName : "catalogs";
  const page = PAGES[pageName];
  const catalogName = params.get("catalog") ?? catalogNames[0];
  history.replaceState(
    null,
    "",
    buildPageUrl(pageName, { ...Object.fromEntries(params), catalog: catalogName }),
  );
  const isAdmin = permissions.scopes.includes("admin");
  const context = {
    catalogName,
    catalogNames,
    catalogApi: createCatalogApi(catalogName),
    params,
    signal,
    permissions,
    isAdmin,
    canReadUsers: isAdmin || permissions.scopes.includes("users"),
  };
  const content = h("div.stack");
  const header = h("header", h("h1", page.title), h("p.muted", page.subtitle));
  const mainElement = h("main.stack", { tabindex: -1 }, header, content);
  const wasCatalogSelectFocused = document.activeElement?.id === "catalog";
  const isInitialRender = !document.querySelector("nav");
  document.title = `${page.title} · Edgewise`;
  setChildren(
    document.body,
    createShell(mainElement, context, { pages: PAGES, pageName, onSignOut: () => signOut() }),
  );
  document.querySelector("nav [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  if (!isInitialRender) {
    const focusTarget = wasCatalogSelectFocused ? document.getElementById("catalog") : mainElement;
    focusTarget.focus({ preventScroll: true });
  }
  renderAsync(content, () =>
    catalogName || page.isCatalogOptional ? page.render(context) : createEmptyState(NO_CATALOG_MESSAGE),
  );
}

addEventListener("hashchange", navigate);
addEventListener(UNAUTHORIZED_EVENT, ({ detail }) => signOut(detail));
navigate();
