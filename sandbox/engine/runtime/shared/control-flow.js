// The decisions behind `@if`, `@for` and `@switch`, whichever tree holds the templates.

import { excerpt, report } from './diagnostics.js';
import { evaluateExpression } from './expression.js';
import { searchLoopHeader } from './loop-header.js';
import { templateHandler } from './registry.js';

/** @import { Reporting } from './diagnostics.js' */
/** @import { Scope } from './expression.js' */
/** @import { LoopHeader } from './loop-header.js' */

/**
 * @typedef {{hasAttribute(name: string): boolean, getAttribute(name: string): string | null | undefined}} Template
 * @typedef {(scope: Scope, options: Reporting) => unknown} Condition
 * @typedef {{kind: 'if', condition: Condition} | {kind: 'for' | 'switch', source: string}} Flow
 */

/**
 * The one directive that governs a template, if any does.
 * @param {Template} template
 * @param {'server' | 'client'} side
 * @returns {Flow | undefined}
 */
export function flowOf(template, side) {
  const source = template.getAttribute('@if');
  if (source != null) return { kind: 'if', condition: (scope, options) => evaluateExpression(source, scope, options) };
  for (const kind of /** @type {const} */ (['for', 'switch'])) {
    const source = template.getAttribute(`@${kind}`);
    if (source != null) return { kind, source };
  }
  const registered = templateHandler(template, side);
  if (!registered) return undefined;
  const text = template.getAttribute(registered.attribute) ?? '';
  return { kind: 'if', condition: (scope, options) => registered.handler(text, scope, options) };
}

/**
 * The first matching `@case`, or else the last `@default`.
 * @template {Template} T
 * @param {string} source The value of `@switch`.
 * @param {T[]} templates Its direct children.
 * @param {Scope} scope
 * @param {Reporting} options
 */
export function chooseCase(source, templates, scope, options) {
  const value = evaluateExpression(source, scope, options);
  let fallback;
  for (const template of templates) {
    const candidate = template.getAttribute('@case');
    if (candidate != null) {
      if (evaluateExpression(candidate, scope, options) === value) return template;
    } else if (template.hasAttribute('@default')) fallback = template;
  }
  return fallback;
}

/**
 * @param {string} source The value of `@for`.
 * @param {Reporting} options
 */
export function readLoop(source, options) {
  const header = searchLoopHeader(source);
  if (!header) {
    const message = `${excerpt(source)} is not of the form "item of items; track item.id"`;
    report(options, { code: 'BN_FOR_INVALID_SYNTAX', level: 'error', domain: 'template', message, expression: source });
  }
  return header;
}

/**
 * The variables of each row of a loop.
 * @param {LoopHeader} header
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {Scope[]}
 */
export function loopRows({ item, list }, scope, options) {
  const items = evaluateExpression(list, scope, options) ?? [];
  if (!Array.isArray(items)) {
    const hint = typeof items === 'function' ? '; a signal has to be called' : '';
    const message = `${excerpt(list)} is not an array${hint}`;
    report(options, { code: 'BN_FOR_NON_ARRAY', level: 'warn', domain: 'template', message, expression: list });
    return [];
  }
  return Array.from(items, (value, index) => ({
    [item]: value,
    $index: index,
    $first: index === 0,
    $last: index === items.length - 1,
    $even: index % 2 === 0,
    $odd: index % 2 === 1,
  }));
}

/**
 * @param {string} key The `track` expression.
 * @param {Reporting} options
 */
export function reportDuplicateKey(key, options) {
  const message = `two items have the same ${excerpt(key)}`;
  report(options, { code: 'BN_FOR_DUPLICATE_TRACK_KEY', level: 'error', domain: 'template', message, expression: key });
}
