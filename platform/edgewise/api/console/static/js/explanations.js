/** @file The explanation of a recommended item: its reasons as text and as an expandable graph. */
import { createErrorNotice, createHeading } from "./components.js";
import { h, setChildren } from "./dom.js";
import { GraphView } from "./graph-view.js";
import { buildItemUrl, getItemTitle } from "./item-list.js";

const NEIGHBOR_COUNT = 4;

/** Builds a path in which `centerNode` has one edge of `type` to, or from, each of `leafNodes`. */
function buildStarGraph(centerNode, leafNodes, type, { isIncoming = false } = {}) {
  const edges = leafNodes.map((_, index) =>
    isIncoming ? { source: index + 1, target: 0, type } : { source: 0, target: index + 1, type },
  );
  return { nodes: [centerNode, ...leafNodes], edges };
}

async function fetchNeighbors(catalogApi, node) {
  const k = NEIGHBOR_COUNT;
  if (node.label === "Item") return catalogApi.get("/neighbourhood", { item: node.id, k });
  if (node.label === "Keyphrase") {
    const { items } = await catalogApi.get("/keyphrases/items", { phrase: node.id, k });
    const itemNodes = items.map(({ id, title }) => ({ label: "Item", id, name: title }));
    return buildStarGraph(node, itemNodes, "HAS_KEYPHRASE", { isIncoming: true });
  }
  const { entities } = await catalogApi.get("/entities/related", { entity: node.id, k });
  const entityNodes = entities.map(({ id, name }) => ({ label: "Entity", id, name }));
  return buildStarGraph(node, entityNodes, "RELATED");
}

/**
 * Renders the reasons of an item.
 * @param {import("./api.js").CatalogApi} catalogApi
 * @param {object} item An item of a response to a request with `explain`.
 */
export function createExplanation(catalogApi, item) {
  const nodeDetails = h("div", { "aria-live": "polite" }, h("small", "Select a node to show its neighbors."));
  const loadNeighbors = async (node) => {
    try {
      const path = await fetchNeighbors(catalogApi, node);
      setChildren(
        nodeDetails,
        h("p", h("b", node.name)),
        !path.edges.length && h("p.muted", "This node has no other neighbors."),
        node.label === "Item" && h("a", { href: buildItemUrl(node.id) }, "Similar items"),
      );
      return path;
    } catch (error) {
      setChildren(nodeDetails, createErrorNotice(error));
    }
  };
  const graphView = new GraphView({ label: "Item", id: item.id, name: item.title }, loadNeighbors);
  const reasons = item.reasons ?? [];
  for (const reason of reasons) graphView.addPath(reason.path, { implicitEdgeType: reason.kind });
  graphView.render();
  const listItems = reasons.map((reason) => h("li", reason.text));
  const reasonList = reasons.length
    ? h("ul.reasons", listItems)
    : h("p.muted", "No short graph path explains this item. Its rank is based on the model's score alone.");
  return [
    createHeading(`Reasons for “${getItemTitle(item)}”`),
    h("div.split.reverse", graphView.element, h("div.stack", reasonList, nodeDetails)),
  ];
}
