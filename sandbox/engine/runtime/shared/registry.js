// Directives that other packages add, such as `@feature` and `@t`.

/** @import { Scope } from './expression.js' */

/**
 * @typedef {(attributeText: string, context: Scope, options: any) => unknown} Handler
 *
 * @typedef {object} Directive
 * @property {'template' | 'element'} on On a template the result is a condition; on an element, its text.
 * @property {Handler} [server]
 * @property {Handler} [client]
 */

/** @type {Map<string, Directive>} By attribute name. */
const directives = new Map();

/**
 * @param {string} name Without the `@`.
 * @param {Directive} directive
 */
export function registerDirective(name, directive) {
  if (directive?.on !== 'template' && directive?.on !== 'element') {
    throw new TypeError(`The directive ${name} needs on: 'template' or on: 'element'`);
  }
  directives.set(`@${name}`, directive);
}

/** @param {string} name */
export function unregisterDirective(name) {
  directives.delete(`@${name}`);
}

/**
 * @param {string} attribute
 * @param {'server' | 'client'} side
 */
export function elementHandler(attribute, side) {
  const directive = directives.get(attribute);
  return directive?.on === 'element' ? directive[side] : undefined;
}

/**
 * The first registered template directive that a template has.
 * @param {{hasAttribute(name: string): boolean}} template
 * @param {'server' | 'client'} side
 */
export function templateHandler(template, side) {
  for (const [attribute, { on, [side]: handler }] of directives) {
    if (on === 'template' && handler && template.hasAttribute(attribute)) return { attribute, handler };
  }
  return undefined;
}
