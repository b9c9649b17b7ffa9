// Parses JavaScript with acorn: an app's scripts, and a template's expressions, which are a subset of it.
import { parse } from 'acorn';

/** @typedef {{type: string, start: number, end: number, parent?: Node} & Record<string, any>} Node */

/**
 * The nodes of a piece of code, each before those within it, or none if it does not parse.
 * @param {string} code
 * @param {number} offset Where the code starts in its answer. Positions count from the answer's start.
 * @param {'module' | 'script'} sourceType
 * @returns {Node[]}
 */
export function nodesOf(code, offset = 0, sourceType = 'script') {
  /** @type {Node[]} */
  let waiting;
  try {
    waiting = [parse(code, { ecmaVersion: 'latest', sourceType, allowReturnOutsideFunction: true })];
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return [];
    throw error;
  }
  /** @type {Set<Node>} */
  const nodes = new Set();
  for (let node; (node = waiting.pop());) {
    if (nodes.has(node)) continue;
    const children = Object.entries(node).flatMap(([key, value]) => (key === 'parent' ? [] : value));
    for (const child of children.reverse()) if (child?.type) waiting.push(Object.assign(child, { parent: node }));
    nodes.add(Object.assign(node, { start: node.start + offset, end: node.end + offset }));
  }
  return [...nodes];
}

/** Whether a node is a variable's name, and not a property's. @param {Node} node */
export function isVariable(node) {
  const { parent } = node;
  return node.type === 'Identifier' && (parent?.computed || (parent?.property !== node && parent?.key !== node));
}

/** The call that a node is the function of, if it is one's. @param {Node} node */
export const callOf = (node) => (node.parent?.callee === node ? node.parent : undefined);

/** The `b` of `a.b`. @param {Node | undefined} node @returns {string} */
export const memberName = (node) => (node?.type === 'MemberExpression' && !node.computed ? node.property.name : '');

/** @param {Node} node */
export const isFunction = ({ type }) => type.includes('Function');
