/** @file DOM construction. A string child always becomes a text node, so data is never parsed as markup. */

/**
 * Child content. Arrays are flattened, and false, null, undefined and "" are skipped.
 * @typedef {Node | string | number | false | null | undefined | Content[]} Content
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/**
 * Replaces the children of `element`, and returns it.
 * @param {Element} element
 * @param {...Content} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child === 0 || child));
  return element;
}

/**
 * Creates an HTML element in hyperscript notation: `h("a.list-item", { href }, ...children)`.
 * @param {string} selector The tag name and any `.class` suffixes.
 * @param {...(object | Content)} args An optional object of attributes, `on*` event listeners and `--*` CSS
 *   custom properties, followed by the children.
 * @returns {HTMLElement}
 */
export function h(selector, ...args) {
  const [tagName, ...classNames] = selector.split(".");
  const attributes = args[0]?.constructor === Object ? args.shift() : {};
  const element = initializeElement(document.createElement(tagName), attributes, args);
  element.classList.add(...classNames.filter(Boolean));
  return element;
}

/** Creates an SVG element. `attributes` is required, and is interpreted as in {@link h}. */
export function svg(tagName, attributes, ...children) {
  return initializeElement(document.createElementNS(SVG_NAMESPACE, tagName), attributes, children);
}

/** Sets `aria-current` on `element`, if any, and removes it from all other descendants of `container`. */
export function markCurrent(container, element) {
  for (const previous of container.querySelectorAll("[aria-current]"))
    previous.removeAttribute("aria-current");
  element?.setAttribute("aria-current", "true");
}
