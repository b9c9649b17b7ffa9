// Says what is wrong with an expression, and which variables it uses, without running it.

import { isBlockedKey } from '../runtime/shared/expression.js';
import { parse } from '../runtime/shared/parser.js';

/** @import { Expression } from '../runtime/shared/parser.js' */

/**
 * @typedef {object} Inspection
 * @property {string} [syntax] Why it is not one well-formed expression. Nothing else is then looked at.
 * @property {string[]} blocked One description for each refused member access.
 * @property {Set<string>} names
 */

/**
 * @param {string} source
 * @returns {Inspection}
 */
export function inspect(source) {
  /** @type {Inspection} */
  const found = { blocked: [], names: new Set() };
  const { statements, error } = parse(source);
  if (error) found.syntax = error.message;
  else if (statements.length > 1) found.syntax = `it reads as ${statements.length} separate expressions`;
  else if (statements.length) visit(statements[0], found);
  return found;
}

/**
 * @param {Expression} node
 * @param {Inspection} found
 */
function visit(node, found) {
  if (node.type === 'name') found.names.add(node.name);
  if (node.type === 'chain') {
    for (const step of node.steps) {
      if (!('key' in step)) continue;
      const { key } = step;
      if (key.type === 'array' || key.type === 'object') found.blocked.push(`an ${key.type} as a property key`);
      else if (key.type === 'literal' && isBlockedKey(key.value)) found.blocked.push(`the property ${key.value}`);
    }
  }
  for (const child of childrenOf(node)) visit(child, found);
}

/**
 * @param {Expression} node
 * @returns {Expression[]}
 */
function childrenOf(node) {
  switch (node.type) {
    case 'literal':
    case 'name':
      return [];
    case 'array':
      return node.items;
    case 'object':
      return node.entries.map((entry) => entry.value);
    case 'chain':
      return [node.head, ...node.steps.flatMap((step) => ('key' in step ? step.key : step.args))];
    case 'unary':
      return [node.operand];
    case 'binary':
      return [node.first, ...node.rest.map((link) => link.operand)];
    case 'choice':
      return [node.test, node.yes, node.no];
  }
}
