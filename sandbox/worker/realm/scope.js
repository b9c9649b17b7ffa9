// The names that a template sees, the same for rendering and for hydrating.
import { computed, signal } from '@basenative/runtime';
import { evaluateExpression } from '@basenative/runtime/shared/expression';
import { orderComputeds } from '../computeds.js';

/**
 * @typedef {object} Data
 * @property {Record<string, unknown>} [context]
 * @property {Record<string, unknown> | null} [state]
 * @property {Record<string, string>} [computed]
 * @property {string[]} [handlers]
 */

/** @typedef {{code: string, message: string}} Note */

const MAX_NOTES = 100;
const MAX_DEPTH = 100;

/**
 * A signal without its call prints its source, which differs between engines and could hold the text that a case looks for.
 * @template {Function} F
 * @param {F} accessor
 */
const opaque = (accessor) => Object.defineProperty(accessor, 'toString', { value: () => '[function source]' });

/**
 * A value as JSON data. What JSON lacks is spelt out, so that it cannot pass for null.
 * @param {any} value
 * @returns {unknown}
 */
export function plain(value, depth = 0) {
  if (value === null || ['string', 'boolean'].includes(typeof value) || Number.isFinite(value)) return value;
  if (typeof value === 'function') return '[function]';
  if (typeof value !== 'object') return `[${String(value)}]`;
  if (depth > MAX_DEPTH) throw new RangeError('a value is nested too deeply');
  if (Array.isArray(value)) return Array.from(value, (item) => plain(item, depth + 1));
  if (Object.getPrototypeOf(value) !== Object.prototype && Object.getPrototypeOf(value) !== null) {
    return 'preventDefault' in value ? '$event' : 'nodeType' in value ? '$el' : '[object]';
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, depth + 1)]));
}

/** @param {Data} data */
export function makeScope({ context = {}, state, computed: expressions = {}, handlers = [] }) {
  /** @type {Record<string, any>} */
  const names = { ...context };
  /** @type {Map<string, unknown[]>} */
  const calls = new Map(handlers.map((name) => [name, []]));
  /** @type {Note[]} */
  const notes = [];
  const options = {
    /** @param {Note} diagnostic */
    onDiagnostic({ code, message }) {
      if (notes.length < MAX_NOTES) notes.push({ code: String(code), message: String(message).slice(0, 500) });
    },
  };

  for (const [name, value] of Object.entries(state ?? {})) names[name] = opaque(signal(value));
  for (const [name, made] of calls) names[name] = opaque((/** @type {unknown[]} */ ...args) => void made.push(plain(args)));

  // A computed is evaluated at once, so those that it reads must exist first, in whatever order the case lists them.
  for (const name of orderComputeds(expressions).ordered) {
    names[name] = opaque(computed(() => evaluateExpression(expressions[name], names, options)));
  }

  return { names, calls, notes, options };
}
