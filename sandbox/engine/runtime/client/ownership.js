// Ties effects and listeners to DOM nodes, so that removing a node stops them.

import { effect } from '../signals.js';

/** @type {WeakMap<Node, (() => void)[]>} */
const cleanups = new WeakMap();

/**
 * @param {Node} node
 * @param {() => void} cleanup
 */
export function onDispose(node, cleanup) {
  const list = cleanups.get(node);
  if (list) list.push(cleanup);
  else cleanups.set(node, [cleanup]);
}

/**
 * An effect that lasts as long as the node.
 * @param {Node} node
 * @param {() => unknown} body
 */
export function watch(node, body) {
  onDispose(node, effect(body).dispose);
}

/**
 * A copy of the list, which stays whole while directives add and remove nodes.
 * @param {Node} node
 */
export function childrenOf(node) {
  return Array.from(node.childNodes);
}

/** @param {Node} node */
export function disposeChildren(node) {
  childrenOf(node).forEach(dispose);
}

/** @param {Node} node */
function dispose(node) {
  const list = cleanups.get(node);
  cleanups.delete(node);
  list?.forEach((cleanup) => cleanup());
  disposeChildren(node);
}

/** @param {Node} node */
export function discard(node) {
  dispose(node);
  node.parentNode?.removeChild(node);
}

/**
 * @param {Node} previous
 * @param {Node} node
 */
export function insertAfter(previous, node) {
  previous.parentNode?.insertBefore(node, previous.nextSibling);
}

/**
 * Puts a fragment's nodes after the anchor.
 * @param {Node} anchor
 * @param {DocumentFragment} fragment
 * @returns {() => void} Takes them away again.
 */
export function show(anchor, fragment) {
  const nodes = childrenOf(fragment);
  insertAfter(anchor, fragment);
  return () => nodes.forEach(discard);
}
