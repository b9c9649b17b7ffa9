// The names that a template sees, the same for rendering and for hydrating.
import * as runtime from '@basenative/runtime';
import { evaluateExpression } from '@basenative/runtime/shared/expression';
import { orderComputeds } from '../computeds.js';
import { plain } from './plain.js';

/**
 * @typedef {object} Data
 * @property {Record<string, unknown>} [context]
 * @property {Record<string, unknown> | null} [state]
 * @property {Record<string, string>} [computed]
 * @property {string[]} [handlers]
 * @property {Record<string, string>} [functions]
 */

/** @typedef {{code: string, message: string, expression?: string}} Note */

/** @typedef {Record<string, (scope: object) => unknown>} Makers Each gives one of the case's functions. */

const MAX_NOTES = 100;

/**
 * A signal without its call prints its source, which differs between engines and could hold the text that a case looks for.
 * @template {Function} F
 * @param {F} accessor
 */
const opaque = (accessor) => Object.defineProperty(accessor, 'toString', { value: () => '[function source]' });

/** @param {Data} data @param {Makers} makers */
export function makeScope({ context = {}, state, computed: expressions = {}, handlers = [] }, makers = {}) {
  /** @type {Record<string, any>} */
  const names = { ...context };
  /** @type {Map<string, unknown[]>} */
  const calls = new Map();
  /** @type {Note[]} */
  const notes = [];
  const options = {
    /** @param {Note} diagnostic */
    onDiagnostic({ code, message, expression = '' }) {
      if (notes.length < MAX_NOTES) notes.push({ code: String(code), message: String(message).slice(0, 500), expression: String(expression).slice(0, 500) });
    },
  };

  for (const [name, value] of Object.entries(state ?? {})) names[name] = opaque(runtime.signal(value));

  /** @param {string} name @param {Function} [body] */
  function record(name, body) {
    /** @type {unknown[]} */
    const made = [];
    calls.set(name, made);
    names[name] = opaque((/** @type {unknown[]} */ ...args) => {
      made.push(plain(args));
      return body?.(...args);
    });
  }
  for (const name of handlers) record(name);
  for (const [name, make] of Object.entries(makers)) {
    const body = make(seenByFunctions(names));
    if (typeof body !== 'function') throw new TypeError('it is not a function');
    record(name, body);
  }

  // A computed is evaluated at once, and may read others, itself or through a function. So each is made on first use.
  for (const [name, expression] of Object.entries(expressions)) {
    const get = () => {
      delete names[name];
      return (names[name] = opaque(runtime.computed(() => evaluateExpression(expression, names, options))));
    };
    Object.defineProperty(names, name, { get, configurable: true, enumerable: true });
  }
  for (const name of orderComputeds(expressions).ordered) void names[name];

  /** How many calls each handler had before the first action. @type {Map<string, number> | undefined} */
  let idleCalls;
  /** @type {Record<string, (message: any) => unknown>} */
  const readings = {
    ReadSignal: ({ signal }) => plain(names[signal]()),
    ReadCalls: ({ handler }) => calls.get(handler),
    CountIdleCalls: ({ handler }) => idleCalls?.get(handler) ?? 0,
  };
  const beforeAction = () => void (idleCalls ??= new Map([...calls].map(([name, made]) => [name, made.length])));

  return { names, notes, options, readings, beforeAction };
}

/** The case's names and the runtime's `raw`, which old releases lack. @param {Record<string, unknown>} names */
const seenByFunctions = (names) => Object.assign(Object.create(names), 'raw' in names ? {} : { raw: Reflect.get(runtime, 'raw') });
