/** @file The API reference page, generated from the server's OpenAPI document. */
import { buildApiUrl, sendRequest } from "../api.js";
import { createBadge, createPanel, createTable, renderInlineCode } from "../components.js";
import { h } from "../dom.js";
import { formatValue } from "../format.js";
import { createField, createInput } from "../forms.js";

export const title = "API reference";
export const subtitle = "All routes, from the server's OpenAPI document.";
export const iconPath = "M6 3h9l4 4v14H6zM9 12h7M9 16h7M9 8h3";
export const isCatalogOptional = true;

const CATALOG_PATH_PREFIX = "/v1/catalogs/{catalog}/";
const SCHEMA_REFERENCE_PATTERN = /"#\/components\/schemas\/([^"]+)"/g;

const getReferencedName = (schema) => schema.$ref.split("/").pop();

/** Renders the operations, grouped into catalog routes and server routes. */
export async function render() {
  const { paths, components } = await sendRequest("GET", "openapi.json");
  const catalogElements = [];
  const serverElements = [];
  for (const [path, operations] of Object.entries(paths)) {
    const elements = path.startsWith(CATALOG_PATH_PREFIX) ? catalogElements : serverElements;
    for (const [method, operation] of Object.entries(operations)) {
      elements.push(createOperationElement(method, path, operation, components.schemas));
    }
  }
  const filterOperations = ({ target }) => {
    for (const element of [...catalogElements, ...serverElements]) {
      element.hidden = !element.firstChild.textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  };
  const filterField = createField(
    "Find a route",
    createInput("find", { type: "search", oninput: filterOperations }),
  );
  const introduction = h(
    "p.muted",
    renderInlineCode(
      "Send `Authorization: Bearer KEY`. Errors are `application/problem+json`. OpenAPI document: ",
    ),
    h("a", { href: buildApiUrl("openapi.json") }, "openapi.json"),
  );
  return [
    createPanel(null, filterField, introduction),
    createPanel(`Routes under ${CATALOG_PATH_PREFIX.slice(0, -1)}`, h("div", catalogElements)),
    createPanel("Server routes", h("div", serverElements)),
  ];
}

function createOperationElement(
  method,
  path,
  { summary, security, parameters, requestBody, responses },
  schemas,
) {
  const [statusCode, response] = Object.entries(responses)[0];
  const queryParameters = parameters.filter((parameter) => parameter.in === "query");
  const querySchema = {
    properties: Object.fromEntries(queryParameters.map(({ name, schema }) => [name, schema])),
    required: queryParameters.filter(({ required }) => required).map(({ name }) => name),
  };
  const bodySchema = requestBody?.content?.["application/json"]?.schema;
  const responseSchema = response.content?.["application/json"]?.schema;
  const authentication = security.length ? `Requires the scope ${security[0].key}.` : "Requires no API key.";
  const displayedPath = path.replace(CATALOG_PATH_PREFIX, "/");
  return h(
    "details.operation",
    h("summary", createBadge(method), h("code", displayedPath), h("span.muted", renderInlineCode(summary))),
    h(
      "div.stack",
      h("small", `${authentication} Returns ${statusCode}.`),
      queryParameters.length > 0 && createPropertyTable("Query", querySchema),
      bodySchema && createSchemaTables("Body", bodySchema, schemas),
      responseSchema && createSchemaTables("Response", responseSchema, schemas),
    ),
  );
}

/** Creates the tables of a referenced schema and of all schemas that it references transitively. */
function createSchemaTables(label, schemaReference, schemas) {
  const schemaNames = new Set([getReferencedName(schemaReference)]);
  // Iterating over a Set also visits the elements that are added during the iteration.
  for (const name of schemaNames) {
    for (const [, referencedName] of JSON.stringify(schemas[name]).matchAll(SCHEMA_REFERENCE_PATTERN)) {
      schemaNames.add(referencedName);
    }
  }
  return [...schemaNames].map((name, index) =>
    createPropertyTable(index === 0 ? label : name, schemas[name]),
  );
}

function createPropertyTable(label, { properties = {}, required = [] }) {
  const rows = Object.entries(properties).map(([name, property]) => [
    h("code", name),
    formatType(property),
    required.includes(name)
      ? h("b", "required")
      : property.default != null && JSON.stringify(property.default),
    renderInlineCode(property.description),
  ]);
  return createTable([label, "Type", "Default", "Description"], rows);
}

function formatType(schema) {
  if (schema.$ref) return getReferencedName(schema);
  if (schema.anyOf) return schema.anyOf.map(formatType).join(" or ");
  if (schema.enum || "const" in schema) return (schema.enum ?? [schema.const]).map(formatValue).join(", ");
  if (schema.type === "array") return `list of ${formatType(schema.items)}`;
  const typeName = schema.format ?? schema.type ?? "any";
  const hasRange = "minimum" in schema && "maximum" in schema;
  return hasRange
    ? `${typeName}, ${formatValue(schema.minimum)} to ${formatValue(schema.maximum)}`
    : typeName;
}
