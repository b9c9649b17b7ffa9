// Finds the faults in a case that only JavaScript can see: in regular expressions, selectors and computeds.
import { validateTemplate } from '@basenative/validate';
import { namesRead, orderComputeds } from './computeds.js';
import { checkSelector } from './page/select.js';

/** @typedef {import('./score.js').Variant} Variant */

/** The names that a variant defines, as the validator wants them. @param {import('./realm/scope.js').Data} data */
export function namesOf({ context, state, computed, handlers = [] }) {
  return { ...context, ...state, ...computed, ...Object.fromEntries(handlers.map((name) => [name, null])) };
}

/** @param {import('./score.js').Request} request */
function requestProblem({ pattern, flags, selector }) {
  try {
    if (pattern !== undefined) new RegExp(pattern, flags);
    if (selector !== undefined) checkSelector(selector);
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

/**
 * @param {Variant[]} variants
 * @returns {string[]} Each as "field: message".
 */
export function lint(variants) {
  const problems = [...computedProblems(variants[0].data)];
  variants.forEach(({ assertions }, index) => {
    const field = index ? `hidden[${index - 1}].assertions` : 'assertions';
    assertions.forEach((requests, place) => {
      for (const problem of requests.map(requestProblem)) if (problem) problems.push(`${field}[${place}]: ${problem}`);
    });
  });
  return problems;
}
