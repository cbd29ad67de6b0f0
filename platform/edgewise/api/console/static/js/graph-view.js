/** @file An interactive SVG view of graph paths. Activating a node adds its neighbors. */
import { h, setChildren, svg } from "./dom.js";
import { formatIdentifier } from "./format.js";
import { NODE_HEIGHT, computeBoundingBox, computeLayout } from "./graph-layout.js";

/**
 * A subgraph as the API returns it. `source` and `target` are indices into `nodes`.
 * @typedef {object} Path
 * @property {Array<{label: string, id: ?string, name?: string}>} nodes
 * @property {Array<{source: number, target: number, type: string}>} edges
 */

const MAX_CAPTION_LENGTH = 30;
/** An expansion that would exceed this size resets the graph to the expanded node. */
const MAX_NODE_COUNT = 45;
const EDGE_LABELS = { INTERACTED: "interacted", HAS_KEYPHRASE: "has", TAKEN_TOGETHER: "co-occurs" };
const ARROW_MARKER_ATTRIBUTES = {
  id: "arrow",
  viewBox: "0 0 8 8",
  refX: 8,
  refY: 4,
  markerWidth: 6,
  markerHeight: 6,
  orient: "auto",
};

const textMeasurementContext = document.createElement("canvas").getContext("2d");
textMeasurementContext.font = `550 12px ${getComputedStyle(document.body).fontFamily}`;

/** The union of several paths, rendered into `element`. */
export class GraphView {
  element = h("div.graph.canvas.scroll-x");
  #nodes = new Map();
  #edges = new Map();
  #centerNode;
  #loadNeighbors;

  /**
   * @param {Path["nodes"][number]} centerNode The highlighted node.
   * @param {(node: object) => Promise<Path | undefined>} loadNeighbors Called when the user activates a node.
   */
  constructor(centerNode, loadNeighbors) {
    this.#loadNeighbors = loadNeighbors;
    this.#centerNode = this.#getOrAddNode(centerNode);
  }

  /**
   * Merges a path into the graph. Call `render` afterwards.
   * @param {Path} path
   * @param {object} [options]
   * @param {string} [options.implicitEdgeType] The label of a dashed edge that is drawn if `path` has no edges,
   *   as for a reason that is based on item fields.
   * @param {object} [options.parent] The node near which new nodes start in the layout.
   */
  addPath(path, { implicitEdgeType, parent } = {}) {
    const nodes = path.nodes.map((node) => this.#getOrAddNode(node, parent));
    const edges =
      implicitEdgeType && !path.edges.length
        ? [{ source: 0, target: 1, type: implicitEdgeType, isImplicit: true }]
        : path.edges;
    for (const edge of edges) {
      const source = nodes[edge.source];
      const target = nodes[edge.target];
      const key = [source.index, target.index].sort().join();
      if (source !== target && !this.#edges.has(key)) this.#edges.set(key, { ...edge, source, target });
    }
  }

  /** Lays out and draws the graph, and scrolls `targetNode` to the horizontal center. */
  render(targetNode = this.#centerNode) {
    const nodes = [...this.#nodes.values()];
    const edges = [...this.#edges.values()];
    computeLayout(nodes, edges);
    for (const node of nodes) node.element = this.#createNodeElement(node);
    const { left, top, width, height } = computeBoundingBox(nodes, 16);
    const description = `Neighborhood of ${this.#centerNode.name}`;
    const svgElement = svg(
      "svg",
      { viewBox: `${left} ${top} ${width} ${height}`, role: "group", "aria-label": description },
      svg("marker", ARROW_MARKER_ATTRIBUTES, svg("path", { d: "M0 0 8 4 0 8Z" })),
      edges.map(createEdgeElement),
      nodes.map((node) => node.element),
    );
    // Below the minimum scale the text would be illegible, so the container scrolls instead.
    svgElement.style.width = `clamp(${0.78 * width}px, 100%, ${1.08 * width}px)`;
    setChildren(this.element, svgElement);
    requestAnimationFrame(() => {
      const { scrollWidth, clientWidth } = this.element;
      this.element.scrollLeft = ((targetNode.x - left) / width) * scrollWidth - clientWidth / 2;
    });
  }

  #getOrAddNode({ label, id, name }, parent) {
    // A user node is an anonymous aggregate without an id, so it is never merged with another.
    const key = id === null ? Symbol() : `${label} ${id}`;
    if (!this.#nodes.has(key)) {
      const displayName = name || id;
      const caption = truncateCaption(displayName);
      const width = textMeasurementContext.measureText(caption).width + 26;
      this.#nodes.set(key, { label, id, name: displayName, caption, width, parent, index: this.#nodes.size });
    }
    return this.#nodes.get(key);
  }

  async #expandNode(node) {
    const path = await this.#loadNeighbors(node);
    if (!path || node.isExpanded) return;
    if (this.#nodes.size + path.nodes.length > MAX_NODE_COUNT) {
      this.#nodes.clear();
      this.#edges.clear();
      node = this.#getOrAddNode(node);
      this.#centerNode = node;
    }
    const hadFocus = this.element.contains(document.activeElement);
    node.isExpanded = true;
    this.addPath(path, { parent: node });
    this.render(node);
    if (hadFocus) node.element.focus();
  }

  #createNodeElement(node) {
    const buttonAttributes = {
      role: "button",
      tabindex: 0,
      "aria-expanded": String(Boolean(node.isExpanded)),
      onclick: () => this.#expandNode(node),
      onkeydown: (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        this.#expandNode(node);
      },
    };
    const { x, y, width, label, name } = node;
    const className = `node ${label} ${node === this.#centerNode ? "center" : ""}`;
    const cornerRadius = label === "Item" ? 7 : 14;
    return svg(
      "g",
      { class: className, "aria-label": name, ...(node.id === null ? {} : buttonAttributes) },
      svg("title", {}, `${label}: ${name}`),
      svg("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: cornerRadius }),
      svg("text", { x, y }, node.caption),
    );
  }
}

function truncateCaption(text) {
  const characters = [...text];
  if (characters.length <= MAX_CAPTION_LENGTH) return text;
  return `${characters.slice(0, MAX_CAPTION_LENGTH - 1).join("")}…`;
}

/** Returns the point at which the line from `node` to `otherNode` crosses the border of `node`. */
function findBorderPoint(node, otherNode) {
  const dx = otherNode.x - node.x;
  const dy = otherNode.y - node.y;
  const fraction = Math.min((node.width / 2 + 2) / Math.abs(dx), (NODE_HEIGHT / 2 + 2) / Math.abs(dy));
  return [node.x + dx * fraction, node.y + dy * fraction];
}

function createEdgeElement({ source, target, type, isImplicit }) {
  const [x1, y1] = findBorderPoint(source, target);
  const [x2, y2] = findBorderPoint(target, source);
  const isDirected = !isImplicit && type !== "TAKEN_TOGETHER";
  return svg(
    "g",
    { class: "edge" },
    svg("line", {
      x1,
      y1,
      x2,
      y2,
      class: isImplicit && "implicit",
      "marker-end": isDirected && "url(#arrow)",
    }),
    svg("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2 + 3 }, EDGE_LABELS[type] ?? formatIdentifier(type)),
  );
}
