// Renders the values in an ordinary element: its attributes, and interpolated text.

import { report } from '../runtime/shared/diagnostics.js';
import { evaluateExpression } from '../runtime/shared/expression.js';
import { interpolate } from '../runtime/shared/interpolation.js';
import { elementHandler } from '../runtime/shared/registry.js';
import { attributeText, isRaw, isUnsafeUrl, mergeClasses, print } from '../runtime/shared/values.js';
import { escapeAttribute, escapeText } from './escape.js';

/** @import { Reporting } from '../runtime/shared/diagnostics.js' */
/** @import { Scope } from '../runtime/shared/expression.js' */

// The parser's own reading of attributes drops repeats and odd names, which the output has to keep.
const ATTRIBUTE = /([^\s=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;

/**
 * Fills in the interpolations. The template's own text is not escaped.
 * @param {string} text
 * @param {(text: string) => string} escape
 * @param {Scope} scope
 * @param {Reporting} options
 */
export function fill(text, escape, scope, options) {
  return interpolate(text, (source) => {
    const value = evaluateExpression(source, scope, options);
    return isRaw(value) ? value.value : escape(print(value));
  }).join('');
}

/**
 * @param {string} source Everything between the tag's name and its end.
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {{attributes: string, content?: string}} `content` is what a registered directive puts in the element.
 */
export function renderAttributes(source, scope, options) {
  /** @type {string[]} */
  const written = [];
  /** @type {Classes} */
  const classes = { position: -1, fixed: null, bound: null, dynamic: false };
  let content;
  for (const [, name, doubleQuoted, singleQuoted, unquoted] of source.matchAll(ATTRIBUTE)) {
    const text = doubleQuoted ?? singleQuoted ?? unquoted ?? '';
    if (name === 'class' || name === ':class') {
      if (classes.position < 0) classes.position = written.push('') - 1;
      if (name === 'class') classes.fixed = fill(text, String, scope, options);
      else classes.bound = attributeText(evaluateExpression(text, scope, options));
      classes.dynamic ||= name === ':class' || text.includes('{{');
    } else if (name[0] === ':') {
      written.push(renderBinding(name.slice(1), text, scope, options));
    } else if (name[0] === '@') {
      const result = elementHandler(name, 'server')?.(text, scope, options);
      if (result !== undefined) content = escapeText(print(result));
    } else {
      written.push(write(name, fill(text, escapeAttribute, scope, options)));
    }
  }
  if (classes.position >= 0) written[classes.position] = renderClasses(classes);
  return { attributes: written.join(''), content };
}

/**
 * @typedef {object} Classes
 * @property {number} position Where the first of `class` and `:class` stood.
 * @property {string | null} fixed
 * @property {string | null} bound
 * @property {boolean} dynamic Merged or interpolated, and so escaped as a whole.
 */

/** @param {Classes} classes */
function renderClasses({ fixed, bound, dynamic }) {
  if (!dynamic) return write('class', fixed ?? '');
  const merged = mergeClasses(fixed, bound);
  return merged === null ? '' : write('class', escapeAttribute(merged));
}

/**
 * @param {string} name
 * @param {string} source
 * @param {Scope} scope
 * @param {Reporting} options
 */
function renderBinding(name, source, scope, options) {
  const text = attributeText(evaluateExpression(source, scope, options));
  if (text === null) return '';
  if (!isUnsafeUrl(name, text)) return write(name, escapeAttribute(text));
  const message = `${name} was left out, because its URL has an unsafe scheme`;
  report(options, { code: 'BN_UNSAFE_URL', domain: 'security', message, expression: source });
  return '';
}

/**
 * @param {string} name
 * @param {string} value
 */
function write(name, value) {
  return value ? ` ${name}="${value.replaceAll('"', '&quot;')}"` : ` ${name}`;
}
