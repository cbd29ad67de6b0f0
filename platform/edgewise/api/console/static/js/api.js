/** @file The HTTP client and the storage of the user's API key. */
import { buildQueryString } from "./router.js";

/** Dispatched on `window` when the API key is rejected. Its `detail` is the error message. */
export const UNAUTHORIZED_EVENT = "unauthorized";

const API_KEY_STORAGE_KEY = "edgewise-key";
const API_BASE_URL = new URL("..", location.href);

/** @returns {?string} The stored API key. */
export function getApiKey() {
  return sessionStorage.getItem(API_KEY_STORAGE_KEY) ?? localStorage.getItem(API_KEY_STORAGE_KEY);
}

/**
 * @param {?string} apiKey The key to store, or null to delete it.
 * @param {boolean} [isPersistent] Whether to keep the key after the tab is closed.
 */
export function setApiKey(apiKey, isPersistent = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(API_KEY_STORAGE_KEY);
  if (apiKey) (isPersistent ? localStorage : sessionStorage).setItem(API_KEY_STORAGE_KEY, apiKey);
}

/** Parses JSON. An integer beyond `Number.MAX_SAFE_INTEGER` becomes a raw JSON value, which keeps its digits. */
export function parseJson(text) {
  return JSON.parse(text, (_key, value, context) => {
    const isUnsafeInteger =
      typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return isUnsafeInteger ? JSON.rawJSON(context.source) : value;
  });
}

/** Parses user input as JSON, or returns it unchanged if it is not valid JSON. */
export function parseJsonOrString(text) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** Returns the absolute URL of an API path, which has no leading slash. */
export const buildApiUrl = (path) => new URL(path, API_BASE_URL).href;

/**
 * Sends an authenticated request.
 * @param {string} method
 * @param {string} path Relative to the API's base URL.
 * @param {Record<string, unknown>} [parameters] The JSON body of a POST, otherwise the query parameters.
 * @returns {Promise<any>} The parsed response.
 * @throws {Error} With the API's message. After a response other than 401, it also has `status`.
 */
export async function sendRequest(method, path, parameters = {}) {
  const apiKey = getApiKey();
  if (/[^\x20-\x7e]/.test(apiKey)) {
    throw reportUnauthorized("The API key is invalid: it must consist of printable ASCII characters.");
  }
  const options = {
    method,
    headers: { Authorization: `Bearer ${apiKey}`, "Content-Type": "application/json" },
  };
  const query = method === "POST" ? "" : buildQueryString(parameters);
  if (method === "POST") options.body = JSON.stringify(parameters);
  const response = await fetch(buildApiUrl(query ? `${path}?${query}` : path), options).catch(() => {
    throw new Error("The API does not respond. Run `edgewise status`.");
  });
  if (response.ok) return parseJson(await response.text());
  const { detail = `The API returned HTTP ${response.status}.` } = await response.json().catch(() => ({}));
  // A late response for a previous key must not sign out the current one.
  if (response.status === 401 && apiKey === getApiKey()) throw reportUnauthorized(detail);
  throw Object.assign(new Error(detail), { status: response.status });
}

function reportUnauthorized(message) {
  dispatchEvent(new CustomEvent(UNAUTHORIZED_EVENT, { detail: message }));
  return new Error(message);
}

/**
 * Sends requests to routes relative to one catalog.
 * @typedef {object} CatalogApi
 * @property {(route: string, query?: object) => Promise<any>} get
 * @property {(route: string, body?: object) => Promise<any>} post
 */

/** @returns {CatalogApi} */
export function createCatalogApi(catalogName) {
  const basePath = `v1/catalogs/${encodeURIComponent(catalogName)}`;
  return {
    get: (route, query) => sendRequest("GET", basePath + route, query),
    post: (route, body) => sendRequest("POST", basePath + route, body),
  };
}
