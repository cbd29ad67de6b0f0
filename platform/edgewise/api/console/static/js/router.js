/** @file Hash routing. The URL fragment holds the page and its state: #/playground?catalog=films&user=1 */

/** @returns {{pageName: string, params: URLSearchParams}} The route in the current URL. */
export function getCurrentRoute() {
  const [, pageName = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { pageName, params: new URLSearchParams(query) };
}

/**
 * Encodes a query string. Empty values are omitted, and an array repeats its parameter.
 * @param {Record<string, unknown>} values
 */
export function buildQueryString(values) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    for (const element of [value].flat()) {
      if (element != null && element !== "") params.append(name, element);
    }
  }
  return params.toString();
}

/**
 * Returns the URL fragment of a page.
 * @param {string} pageName
 * @param {Record<string, unknown>} [state] The page's parameters. `catalog` defaults to the current one.
 */
export function buildPageUrl(pageName, state = {}) {
  const catalog = getCurrentRoute().params.get("catalog");
  return `#/${pageName}?${buildQueryString({ catalog, ...state })}`;
}

/** Replaces the current page's parameters in the URL, without navigating. */
export function saveStateInUrl(state) {
  history.replaceState(null, "", buildPageUrl(getCurrentRoute().pageName, state));
}

/**
 * Removes the API key of a sign-in link from the address bar and the history entry.
 * @returns {?string} The key, or null if the URL is not a sign-in link.
 */
export function extractApiKeyFromUrl() {
  if (!location.hash.startsWith("#key=")) return null;
  const apiKey = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname);
  return apiKey;
}
