// The tools that a model can call, and the text that each answers with.

import { compileExpression } from '../runtime/shared/expression.js';
import { render } from '../server/index.js';
import { REMEDY } from '../validate/advice.js';
import { CODES, ERROR, validateTemplate } from '../validate/index.js';
import { DIRECTIVES, FORBIDDEN, OVERVIEW, PRIMITIVES } from './reference.js';
import { FEATURE_NAMES, scaffold } from './scaffold.js';

/** @import { Diagnostic } from '../validate/index.js' */

/**
 * @typedef {{text: string, isError?: boolean}} Answer
 *
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {{type: 'object', properties: Record<string, object>, required?: string[]}} inputSchema
 * @property {(args: any) => Answer} run Argument types are not checked.
 */

/** A runaway template can have tens of thousands of diagnostics, which would fill a model's context. */
const MAX_LISTED = 100;

const SUBSET =
  'The subset has names, member access, calls, literals, operators, arrays and objects. It lacks arrow functions, ' +
  'new, ?., ??, prototype access, assignment and template literals.';

const TEMPLATE = { type: 'string', description: 'The whole template, as HTML without code fences.' };

/** @type {Tool[]} */
export const TOOLS = [
  {
    name: 'validate_template',
    description:
      'Checks a BaseNative template for syntax from other frameworks, misplaced directives and unsupported ' +
      'expressions. Each problem comes with its position and a fix. Call it before you return any template.',
    inputSchema: {
      type: 'object',
      properties: {
        template: TEMPLATE,
        context: { type: 'object', description: 'The names in scope, as keys. Other names then get a warning.' },
      },
      required: ['template'],
    },
    run: validate,
  },
  {
    name: 'render_preview',
    description: 'Validates a BaseNative template and returns the HTML that it renders with the given data.',
    inputSchema: {
      type: 'object',
      properties: {
        template: TEMPLATE,
        context: { type: 'object', description: 'The values to render with, by name.' },
      },
      required: ['template'],
    },
    run: preview,
  },
  {
    name: 'list_directives',
    description:
      "The reference for BaseNative's template syntax, with examples: conditions, loops, switches, events, " +
      'attribute bindings and interpolation.',
    inputSchema: {
      type: 'object',
      properties: {
        filter: {
          type: 'string',
          description:
            'Leave out for all directives. Otherwise part of a name such as "for", or "primitives" for signals, ' +
            'or "forbidden" for what replaces the syntax of other frameworks.',
        },
      },
    },
    run: listDirectives,
  },
  {
    name: 'check_expression',
    description:
      'Says whether one expression is inside the subset of JavaScript that BaseNative templates support. ' +
      'The subset has no arrow functions, new, ?., ?? or prototype access.',
    inputSchema: {
      type: 'object',
      properties: { expression: { type: 'string', description: 'The expression alone, without braces around it.' } },
      required: ['expression'],
    },
    run: checkExpression,
  },
  {
    name: 'scaffold_component',
    description: 'Writes JavaScript for a starter component with signals and a template.',
    inputSchema: {
      type: 'object',
      properties: {
        name: { type: 'string', description: 'The name of the component, such as todo-list.' },
        features: { type: 'array', items: { type: 'string', enum: FEATURE_NAMES }, description: 'What to include.' },
      },
      required: ['name'],
    },
    run: ({ name, features }) => ({ text: scaffold(String(name), features ?? []) }),
  },
];

/**
 * @param {string} verdict
 * @param {Diagnostic[]} diagnostics
 */
function describe(verdict, diagnostics) {
  const listed = diagnostics.slice(0, MAX_LISTED).map(({ severity, code, span, confidence, message, suggestion }) => {
    const heading = `${severity} ${code} at line ${span.line}, column ${span.col} (${confidence} confidence)`;
    return `${heading}\n  ${message}\n  Fix: ${suggestion}`;
  });
  if (diagnostics.length > MAX_LISTED) listed.push(`${diagnostics.length - MAX_LISTED} more are not shown.`);
  return [verdict, ...listed].join('\n\n');
}

/** @param {{template: string, context?: object}} args */
function validate({ template, context }) {
  const { valid, diagnostics } = validateTemplate(template, { context });
  if (!diagnostics.length) return { text: 'VALID: no problems found.' };
  const errors = diagnostics.filter(({ severity }) => severity === ERROR).length;
  const counts = `${errors} error(s), ${diagnostics.length - errors} warning(s)`;
  return { text: describe(`${valid ? 'VALID with warnings' : 'INVALID'}: ${counts}`, diagnostics), isError: !valid };
}

/** @param {{template: string, context?: object}} args */
function preview({ template, context }) {
  const errors = validateTemplate(template, { context }).diagnostics.filter(({ severity }) => severity === ERROR);
  if (!errors.length) return { text: render(template, context ?? {}) };
  return { text: describe('INVALID, so nothing was rendered.', errors), isError: true };
}

/** @param {{filter?: string}} args */
function listDirectives({ filter }) {
  if (filter === 'primitives')
    return { text: PRIMITIVES.map(([form, purpose]) => `${form}\n  ${purpose}`).join('\n\n') };
  if (filter === 'forbidden')
    return { text: FORBIDDEN.map(([syntax, ours]) => `${syntax}\n  Instead: ${ours}`).join('\n\n') };
  const wanted = String(filter ?? '')
    .toLowerCase()
    .replace(/^@/, '');
  const entries = DIRECTIVES.filter(({ name }) => name.includes(wanted)).map(
    ({ name, on, form, purpose, example, note }) =>
      `${name}\n  On: ${on}\n  Form: ${form}\n  Purpose: ${purpose}\n  Example: ${example}\n  Note: ${note}`,
  );
  if (entries.length) return { text: [OVERVIEW, ...entries].join('\n\n') };
  const names = DIRECTIVES.map(({ name }) => name).join(', ');
  return { text: `No directive matches. The names are ${names}. Leave the filter out to see them all.`, isError: true };
}

/** @param {{expression: string}} args */
function checkExpression({ expression }) {
  const { error } = compileExpression(expression);
  const problem = error
    ? { message: `It does not parse: ${error.message}.`, suggestion: REMEDY }
    : validateTemplate(`{{ ${expression} }}`).diagnostics.find(({ code }) => code === CODES.EXPR_UNSUPPORTED);
  if (!problem) return { text: 'INSIDE SUBSET\n  The syntax is supported.' };
  return { text: `OUTSIDE SUBSET\n  ${problem.message}\n  Fix: ${problem.suggestion}\n  ${SUBSET}`, isError: true };
}
