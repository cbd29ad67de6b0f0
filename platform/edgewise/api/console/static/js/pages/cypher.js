/** @file The Cypher page: an editor for read-only queries and recipes. */
import { parseJsonOrString, sendRequest } from "../api.js";
import {
  createEmptyState,
  createHeading,
  createNotice,
  createRegion,
  createTable,
  renderAsync,
} from "../components.js";
import { h, setChildren } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { createField, createForm, createInput, createSelect, createSubmitButton } from "../forms.js";

export const title = "Cypher";
export const subtitle = "Run read-only queries on the graph.";
export const iconPath = "m5 7 5 5-5 5M13 17h6";
export const isCatalogOptional = true;

const DEFAULT_QUERY = `MATCH (i:Item {catalog: $catalog})
RETURN i.id AS id, i.title AS title, COUNT { (i)--() } AS degree
ORDER BY degree DESC LIMIT 10`;
const MAX_DISPLAYED_ROWS = 500;
const MAX_CELL_LENGTH = 2000;
/** These are names and ids, which are strings even if they look like numbers. */
const STRING_PARAMETERS = ["catalog", "model", "user", "item", "entity"];
const HELP_TEXT =
  `Ctrl+Enter runs the query. The parameters ${STRING_PARAMETERS.join(", ")} are strings; ` +
  "others are parsed as JSON if possible.";

/** @param {import("../main.js").PageContext} context */
export async function render({ catalogApi, catalogName, permissions, isAdmin }) {
  const [{ recipes }, examples, summary] = await Promise.all([
    sendRequest("GET", "v1/cypher/recipes"),
    catalogName && catalogApi.get("/examples"),
    catalogName && catalogApi.get(""),
  ]);
  const canRunQueries = isAdmin && !permissions.catalogs;
  const parameterTexts = new Map([
    ["catalog", catalogName],
    ["model", summary?.models.find((model) => model.indexed)?.name],
    ["user", examples?.users[0]],
    ["item", examples?.items[0]?.id],
  ]);
  const parameterFields = h("div.fields");
  const results = createRegion("Results");

  function renderParameterFields() {
    const fields = findParameterNames(queryEditor.value).map((name) => {
      const oninput = ({ target }) => parameterTexts.set(name, target.value);
      return createField(`$${name}`, createInput(null, { value: parameterTexts.get(name), oninput }));
    });
    setChildren(parameterFields, fields, canRunQueries && createSubmitButton("Run"));
  }

  function submitOnControlEnter(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && canRunQueries) form.requestSubmit();
  }

  function selectRecipe({ target }) {
    queryEditor.value = recipes[target.value] ?? DEFAULT_QUERY;
    renderParameterFields();
  }

  async function runQuery() {
    const query = queryEditor.value;
    const entries = findParameterNames(query).map((name) => {
      const text = parameterTexts.get(name) ?? "";
      return [name, STRING_PARAMETERS.includes(name) ? text : parseJsonOrString(text)];
    });
    return renderResults(
      await sendRequest("POST", "v1/cypher", { query, parameters: Object.fromEntries(entries) }),
    );
  }

  const queryEditor = h(
    "textarea",
    { rows: 8, spellcheck: "false", oninput: renderParameterFields, onkeydown: submitOnControlEnter },
    DEFAULT_QUERY,
  );
  const recipeOptions = [["", "Items with the highest degree"], ...Object.keys(recipes)];
  const form = createForm(
    () => renderAsync(results, runQuery),
    h("div.fields", createField("Recipe", createSelect("recipe", recipeOptions, { onchange: selectRecipe }))),
    createField("Query", queryEditor),
    parameterFields,
    h("small", HELP_TEXT),
  );
  renderParameterFields();
  return [
    !canRunQueries &&
      createNotice("Cypher can read every catalog, so it requires an admin key for all catalogs."),
    form,
    results,
  ];
}

function findParameterNames(query) {
  return [...new Set([...query.matchAll(/\$(\w+)/g)].map((match) => match[1]))];
}

function renderResults({ columns, rows, truncated }) {
  const renderCell = (value) =>
    value === null ? h("span.muted", "null") : formatValue(value).slice(0, MAX_CELL_LENGTH);
  const displayedRows = rows.slice(0, MAX_DISPLAYED_ROWS).map((row) => row.map(renderCell));
  return [
    createHeading(`${formatCount(rows.length)} ${rows.length === 1 ? "row" : "rows"}`),
    (truncated || rows.length > displayedRows.length) &&
      createNotice(`Only the first ${formatCount(displayedRows.length)} rows are shown.`),
    rows.length ? createTable(columns, displayedRows) : createEmptyState("The query returned no rows."),
  ];
}
