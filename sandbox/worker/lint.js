// Finds the faults in a case that only JavaScript can see, with no browser: in patterns, locators, keys and code.
import { createHash } from 'node:crypto';
import vm from 'node:vm';
import { validateTemplate } from '@basenative/validate';
import { isKey } from './browser/keyboard.js';
import { AXE_RULES, ROLES } from './browser/names.js';
import { namesRead, orderComputeds } from './computeds.js';
import { Failure } from './limits.js';
import { openRealm } from './realms.js';
import { readSelector } from './tree/selectors.js';

/** @typedef {import('./protocol.js').Variant} Variant */

/** The names that a variant defines, as the validator wants them. @param {import('./realm/scope.js').Data} data */
export function namesOf({ context, state, computed, handlers = [], functions = {} }) {
  const callable = [...handlers, ...Object.keys(functions)];
  return { ...context, ...state, ...computed, ...Object.fromEntries(callable.map((name) => [name, null])) };
}

/** @param {import('./protocol.js').Request} request */
function requestProblem({ pattern, flags, selector, key, rules }) {
  for (; selector && typeof selector === 'object'; selector = selector.within) {
    if (selector.role && !ROLES.has(selector.role)) return `${JSON.stringify(selector.role)} is not an ARIA role, such as "button", "textbox" or "heading"`;
  }
  if (key !== undefined && !isKey(key)) return `${JSON.stringify(key)} is not the name of a key, such as "Enter", "ArrowDown" or "Shift+Tab"`;
  const unknown = rules?.find((/** @type {string} */ rule) => !AXE_RULES.has(rule));
  if (unknown !== undefined) return `${JSON.stringify(unknown)} is not a rule of axe-core, such as "label" or "button-name"`;
  try {
    if (pattern !== undefined) new RegExp(pattern, flags);
    if (typeof selector === 'string') readSelector(selector);
    return undefined;
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    return selector === undefined ? `bad regular expression: ${message}` : `bad selector ${JSON.stringify(selector)}: ${message}`;
  }
}

/** @param {import('./realm/scope.js').Data} data */
function* computedProblems(data) {
  const expressions = data.computed ?? {};
  const signals = { ...data.state, ...expressions };
  for (const [name, expression] of Object.entries(expressions)) {
    // The space keeps the end of a nested object from closing the interpolation.
    const { diagnostics } = validateTemplate(`{{ ${expression.replaceAll('}', '} ')} }}`, { context: namesOf(data) });
    for (const { code, message } of diagnostics) {
      if (code === 'BN_E_EXPR_UNSUPPORTED' || code === 'BN_E_UNBOUND_REF') yield `computed.${name}: ${message}`;
    }
    const uncalled = namesRead(expression).find((read) => !read.called && Object.hasOwn(signals, read.name));
    if (uncalled) yield `computed.${name}: ${uncalled.name} is a signal, so write ${uncalled.name}() to read it`;
  }
  for (const name of orderComputeds(expressions).circular) yield `computed.${name}: it depends on itself`;
}

/** @param {import('./realm/scope.js').Data} data */
function* functionProblems({ functions = {}, ...rest }) {
  for (const [name, code] of Object.entries(functions)) {
    try {
      new vm.Script(`'use strict'; (${code}\n)`);
      openRealm('render')({ template: '', data: { ...rest, computed: {}, functions: { [name]: code } } });
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof Failure)) throw error;
      yield `functions.${name}: ${error.message}. Write one function, such as (id) => picked.set(id)`;
    }
  }
}

/** The data whose functions were found sound. A case is scored many times, and each function takes a realm to try. @type {Set<string>} */
const sound = new Set();

/** @param {import('./realm/scope.js').Data} data */
function unsoundFunctions(data) {
  if (!Object.keys(data.functions ?? {}).length) return [];
  const key = createHash('sha256').update(JSON.stringify(data)).digest('base64');
  const problems = sound.has(key) ? [] : [...functionProblems(data)];
  if (sound.size > 4096) sound.clear();
  if (!problems.length) sound.add(key);
  return problems;
}

/**
 * @param {Variant[]} variants
 * @returns {string[]} Each as "field: message".
 */
export function lint(variants) {
  const problems = [...unsoundFunctions(variants[0].data), ...computedProblems(variants[0].data)];
  variants.forEach((variant, index) => {
    for (const list of /** @type {const} */ (['assertions', 'steps'])) {
      const field = index ? `hidden[${index - 1}].${list}` : list;
      variant[list]?.forEach((requests, place) => {
        for (const problem of new Set(requests.map(requestProblem))) if (problem) problems.push(`${field}[${place}]: ${problem}`);
      });
    }
  });
  return problems;
}
