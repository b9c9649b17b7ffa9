// Evaluates template expressions by walking their tree, with no code generation.

import { CodedError, report } from './diagnostics.js';
import { parse } from './parser.js';

/** @import { Reporting } from './diagnostics.js' */
/** @import { Binary, Chain, Expression } from './parser.js' */
/** @typedef {Record<string, any>} Scope */

const MAX_COMPILED = 4096;

/** @type {Map<string, ReturnType<typeof parse>>} */
const compiled = new Map();

/**
 * @param {unknown} source
 * @returns {ReturnType<typeof parse>} It has an `error` when the source does not parse.
 */
export function compileExpression(source) {
  const text = String(source ?? '');
  let program = compiled.get(text);
  if (!program) {
    if (compiled.size >= MAX_COMPILED) compiled.clear();
    compiled.set(text, (program = parse(text)));
  }
  return program;
}

/**
 * Gives the value of the last statement. Any error gives a diagnostic and `undefined`.
 * @param {string} source
 * @param {Scope} [context]
 * @param {Reporting} [options]
 * @returns {any}
 */
export function evaluateExpression(source, context = {}, options = {}) {
  const program = compileExpression(source);
  try {
    if (program.error) throw program.error;
    let value;
    for (const statement of program.statements) value = evaluate(statement, context);
    return value;
  } catch (/** @type {any} */ error) {
    report(options, {
      code: error?.code ?? 'BN_EXPR_EVALUATION_FAILED',
      level: 'error',
      domain: 'expression',
      message: String(error?.message ?? error),
      expression: source,
    });
    return undefined;
  }
}

/**
 * Whether reading this property from a value is refused.
 * @param {unknown} key
 */
export function isBlockedKey(key) {
  return key === 'constructor' || key === 'prototype' || key === '__proto__';
}

/**
 * A scope that adds `variables` (values or getters) and inherits the rest.
 * @param {Scope} outer
 * @param {Scope} variables
 * @returns {Scope}
 */
export function innerScope(outer, variables) {
  return Object.create(outer, Object.getOwnPropertyDescriptors(variables));
}

/**
 * @param {Expression} node
 * @param {Scope} scope
 * @returns {any}
 */
function evaluate(node, scope) {
  switch (node.type) {
    case 'literal':
      return node.value;
    case 'name':
      return scope?.[node.name];
    case 'array':
      return node.items.map((item) => evaluate(item, scope));
    case 'object': {
      /** @type {Scope} */
      const object = {};
      for (const { key, value } of node.entries) object[key] = evaluate(value, scope);
      return object;
    }
    case 'chain':
      return follow(node, scope);
    case 'unary':
      return node.operators.reduce(applyUnary, evaluate(node.operand, scope));
    case 'binary':
      return combine(node, scope);
    case 'choice':
      return evaluate(evaluate(node.test, scope) ? node.yes : node.no, scope);
  }
}

/**
 * @param {Chain} chain
 * @param {Scope} scope
 */
function follow({ head, steps }, scope) {
  let receiver;
  let value = evaluate(head, scope);
  for (const step of steps) {
    if ('key' in step) {
      if (value == null) return undefined;
      receiver = value;
      value = value[safeKey(evaluate(step.key, scope))];
    } else {
      if (typeof value !== 'function') return undefined;
      const args = step.args.map((argument) => evaluate(argument, scope));
      value = Reflect.apply(value, receiver, args);
      receiver = undefined;
    }
  }
  return value;
}

/** @param {unknown} key */
function safeKey(key) {
  if (key !== null && typeof key === 'object') {
    throw new CodedError('BN_EXPR_UNSAFE_MEMBER', 'an array or object cannot be a property key');
  }
  const name = String(key);
  if (isBlockedKey(name)) throw new CodedError('BN_EXPR_UNSAFE_MEMBER', `the property ${name} is blocked`);
  return name;
}

/**
 * @param {any} value
 * @param {string} operator
 */
function applyUnary(value, operator) {
  if (operator === '!') return !value;
  return operator === '-' ? -value : +value;
}

/** @type {Record<string, (a: any, b: any) => unknown>} */
const BINARY = {
  '===': (a, b) => a === b,
  '!==': (a, b) => a !== b,
  '==': (a, b) => a == b, // eslint-disable-line eqeqeq -- the language has loose equality
  '!=': (a, b) => a != b, // eslint-disable-line eqeqeq -- as above
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

/**
 * @param {Binary} node
 * @param {Scope} scope
 */
function combine({ first, rest }, scope) {
  let value = evaluate(first, scope);
  for (const { operator, operand } of rest) {
    if (operator === '&&') value &&= evaluate(operand, scope);
    else if (operator === '||') value ||= evaluate(operand, scope);
    else value = BINARY[operator](value, evaluate(operand, scope));
  }
  return value;
}
