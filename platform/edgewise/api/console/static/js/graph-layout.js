/** @file Force-directed layout of a small labeled graph, with d3-force. */

// The UMD builds define the global `d3`. The ES module builds would need an inline import map, which the
// Content-Security-Policy forbids.
import "../vendor/d3/d3-dispatch.min.js";
import "../vendor/d3/d3-quadtree.min.js";
import "../vendor/d3/d3-timer.min.js";
import "../vendor/d3/d3-force.min.js";

const { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } = globalThis.d3;

export const NODE_HEIGHT = 28;

const TICK_COUNT = 300;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** The minimum gap between nodes, in pixels. */
const NODE_GAP = 14;
/**
 * d3-force models nodes as circles, whereas labels are wide. The simulation therefore runs with the x axis
 * divided by this factor, which turns each circle into an ellipse. A phone gets a narrower layout.
 */
const X_SCALE = innerWidth < 600 ? 1.6 : 2.6;

/** Returns the simulation radius of the smallest ellipse that contains the node's box and its gap. */
const getCollisionRadius = ({ width }) =>
  Math.hypot((width + NODE_GAP) / X_SCALE, NODE_HEIGHT + NODE_GAP) / 2;

/**
 * Sets `x` and `y` of each node, in pixels, so that no two nodes overlap.
 * @param {Array<{width: number, x?: number, y?: number, parent?: object}>} nodes A node starts from its
 *   previous position, or else near its parent.
 * @param {Array<{source: object, target: object}>} edges The endpoints are elements of `nodes`.
 */
export function computeLayout(nodes, edges) {
  const particles = nodes.map((node, index) => {
    const origin = node.x === undefined ? (node.parent ?? { x: 0, y: 0 }) : node;
    const offset = origin === node ? 0 : 60;
    return {
      x: origin.x / X_SCALE + offset * Math.cos(index * GOLDEN_ANGLE),
      y: origin.y + offset * Math.sin(index * GOLDEN_ANGLE),
      radius: getCollisionRadius(node),
    };
  });
  const links = edges.map(({ source, target }) => ({
    source: nodes.indexOf(source),
    target: nodes.indexOf(target),
  }));
  // The extra length leaves room for the edge's label.
  const getLinkDistance = ({ source, target }) => source.radius + target.radius + 10;
  const simulation = forceSimulation(particles)
    .force("link", forceLink(links).distance(getLinkDistance))
    .force("charge", forceManyBody().strength(-500))
    .force("x", forceX().strength(0.2))
    .force("y", forceY().strength(0.08))
    .stop()
    .tick(TICK_COUNT);
  // Collisions are enabled only now, because they keep nodes from passing each other to untangle the edges.
  const collisionForce = forceCollide((particle) => particle.radius).iterations(4);
  simulation.force("collide", collisionForce).alpha(0.3).tick(TICK_COUNT);
  nodes.forEach((node, index) => {
    node.x = particles[index].x * X_SCALE;
    node.y = particles[index].y;
  });
}

/** Returns the rectangle that contains all nodes, with `margin` pixels on each side. */
export function computeBoundingBox(nodes, margin) {
  const left = Math.min(...nodes.map((node) => node.x - node.width / 2)) - margin;
  const right = Math.max(...nodes.map((node) => node.x + node.width / 2)) + margin;
  const top = Math.min(...nodes.map((node) => node.y)) - NODE_HEIGHT - margin;
  const bottom = Math.max(...nodes.map((node) => node.y)) + NODE_HEIGHT + margin;
  return { left, top, width: right - left, height: bottom - top };
}
