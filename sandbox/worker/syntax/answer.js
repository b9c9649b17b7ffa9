// Reads a reference answer once, for all that makes copies of it.
import { liveParts } from './blocks.js';
import { expressionsOf, nodesIn } from './expressions.js';
import { nodesOf } from './javascript.js';
import { regionsOf } from './regions.js';

/** @import {Expression} from './expressions.js' */
/** @import {Node} from './javascript.js' */
/** @typedef {{nodes: Node[], expression?: Expression}} Code A script, or else an expression of the markup. */
/** @typedef {ReturnType<typeof readAnswer>} Answer */

/**
 * @param {string} source
 * @param {import('../realm/scope.js').Data} data
 * @param {boolean} isApp Only an app's scripts run.
 */
export function readAnswer(source, data, isApp) {
  const { blocks, elements } = liveParts(source);
  const scripts = isApp ? regionsOf(source).filter(({ kind }) => kind === 'script') : [];
  const expressions = expressionsOf(source);
  /** @type {Code[]} */
  const code = [
    // A change to a value without quotes could end it.
    ...expressions.map((expression) => ({ expression, nodes: expression.attribute?.quoted === false ? [] : nodesIn(source, expression) })),
    ...scripts.map(({ start, end }) => ({ nodes: nodesOf(source.slice(start, end), start, 'module') })),
  ];
  return { source, data, isApp, blocks, elements, expressions, code };
}
