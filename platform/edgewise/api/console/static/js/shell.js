/** @file The application shell (sidebar, navigation and theme) and the sign-in page. */
import { createButton, createErrorNotice, renderInlineCode } from "./components.js";
import { h, svg } from "./dom.js";
import {
  createCheckbox,
  createField,
  createForm,
  createInput,
  createSelect,
  createSubmitButton,
} from "./forms.js";
import { buildPageUrl } from "./router.js";

const THEME_STORAGE_KEY = "edgewise-theme";
const SIGN_IN_HELP =
  "`edgewise console` prints a sign-in link, and `edgewise keys create` creates an API key.";

const rootElement = document.documentElement;
rootElement.dataset.theme = localStorage.getItem(THEME_STORAGE_KEY) ?? "";

function toggleTheme() {
  const { theme } = rootElement.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  rootElement.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME_STORAGE_KEY, rootElement.dataset.theme);
}

const createLogo = () => h("div.brand", h("img", { src: "logo.svg", alt: "" }), "Edgewise");

/**
 * @param {string | undefined} errorMessage Why the previous key was rejected.
 * @param {(apiKey: string, isPersistent: boolean) => void} onSignIn
 */
export function createSignInPage(errorMessage, onSignIn) {
  const form = createForm(
    ({ key, persistent }) => onSignIn(key.trim(), Boolean(persistent)),
    createLogo(),
    h("h1", "Sign in"),
    h("p.muted", renderInlineCode(SIGN_IN_HELP)),
    errorMessage && createErrorNotice({ message: errorMessage }),
    createField("API key", createInput("key", { type: "password", required: true })),
    createCheckbox("Stay signed in on this device", "persistent"),
    createSubmitButton("Sign in"),
  );
  return h("main.centered-page", form);
}

/**
 * Wraps a page's `main` element in the shell.
 * @param {HTMLElement} mainElement
 * @param {import("./main.js").PageContext} context
 * @param {{pages: Record<string, import("./main.js").Page>, pageName: string, onSignOut: () => void}} navigation
 */
export function createShell(
  mainElement,
  { catalogName, catalogNames, permissions },
  { pages, pageName, onSignOut },
) {
  const catalogSelect = createSelect("catalog", [...new Set([...catalogNames, catalogName])], {
    id: "catalog",
    onchange: ({ target }) => (location.hash = buildPageUrl(pageName, { catalog: target.value })),
  });
  catalogSelect.value = catalogName;
  const pageLinks = Object.entries(pages).map(([name, { title, iconPath }]) => {
    const icon = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: iconPath }));
    return h("a", { href: buildPageUrl(name), "aria-current": name === pageName && "page" }, icon, title);
  });
  const permissionSummary = h(
    "small",
    `Scopes: ${permissions.scopes.join(", ")}`,
    permissions.catalogs && `; catalogs: ${permissions.catalogs.join(", ")}`,
  );
  const sidebarContent = h(
    "div",
    createLogo(),
    catalogNames.length > 0 && createField("Catalog", catalogSelect),
    h("nav", { "aria-label": "Pages" }, pageLinks),
    h("footer", permissionSummary, createButton("Theme", toggleTheme), createButton("Sign out", onSignOut)),
  );
  return h(
    "div.shell",
    h("button.skip-link", { onclick: () => mainElement.focus() }, "Skip to content"),
    h("header.sidebar", sidebarContent),
    mainElement,
  );
}
