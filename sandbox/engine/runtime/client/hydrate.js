// Walks a DOM tree and brings its bindings and directives to life.

import { chooseCase, flowOf, readLoop } from '../shared/control-flow.js';
import { CodedError, report } from '../shared/diagnostics.js';
import { bindAttributes, bindText } from './bindings.js';
import { bindLoop } from './loop.js';
import { childrenOf, disposeChildren, show, watch } from './ownership.js';

/** @import { Diagnostic, Reporting } from '../shared/diagnostics.js' */
/** @import { Scope } from '../shared/expression.js' */
/** @typedef {Reporting & {onMismatch?: (diagnostic: Diagnostic) => void, recover?: string}} HydrateOptions */

const HTML_NAMESPACE = 'http://www.w3.org/1999/xhtml';

/**
 * Activates the descendants of `root`, which must hold the template itself and not the server's output.
 * @param {Element} root
 * @param {Scope} context
 * @param {HydrateOptions} [options]
 * @returns {() => void} Stops updates, drops listeners and removes what directives rendered.
 */
export function hydrate(root, context, options = {}) {
  let active = activateChildren(root, context, options);
  for (const deferred of Array.from(root.querySelectorAll('[data-bn-defer]'))) {
    if (activateChildren(deferred, context, options)) active = true;
  }
  if (!active) reportNothingToDo(root, options);
  return () => disposeChildren(root);
}

/**
 * @param {Node} parent
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {boolean} Whether anything was activated.
 */
function activateChildren(parent, scope, options, children = childrenOf(parent)) {
  let active = false;
  for (const child of children) {
    // An `@else` or `@empty` has been taken out by the time its turn comes.
    if (child.parentNode && activate(child, scope, options)) active = true;
  }
  return active;
}

/**
 * @param {Node} node
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {boolean}
 */
function activate(node, scope, options) {
  if (node.nodeType === Node.TEXT_NODE) return bindText(/** @type {Text} */ (node), scope, options);
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  if (isTemplate(node)) return activateTemplate(node, scope, options);
  // Listed first, so that text which a registered directive puts in is not read as a template.
  const children = childrenOf(node);
  const bound = bindAttributes(/** @type {Element} */ (node), scope, options);
  return activateChildren(node, scope, options, children) || bound;
}

/**
 * A `<template>` inside `<svg>` is an ordinary element.
 * @param {Node | null} node
 * @returns {node is HTMLTemplateElement}
 */
function isTemplate(node) {
  const element = /** @type {Element | null} */ (node);
  return element?.localName === 'template' && element.namespaceURI === HTML_NAMESPACE;
}

/**
 * @param {HTMLTemplateElement} template
 * @param {Scope} scope
 * @param {Reporting} options
 */
function activateTemplate(template, scope, options) {
  const flow = flowOf(template, 'client');
  if (!flow) return false;
  const other = flow.kind === 'switch' ? undefined : takeSibling(template, flow.kind === 'if' ? '@else' : '@empty');
  const anchor = document.createComment(`@${flow.kind}`);
  template.replaceWith(anchor);

  /** @param {HTMLTemplateElement} source */
  const stamp = (source) => (/** @type {Scope} */ inner) => {
    const content = /** @type {DocumentFragment} */ (source.content.cloneNode(true));
    activateChildren(content, inner, options);
    return content;
  };

  /** @param {() => HTMLTemplateElement | undefined} choose */
  const showChosen = (choose) =>
    watch(anchor, () => {
      const chosen = choose();
      return chosen && show(anchor, stamp(chosen)(scope));
    });

  if (flow.kind === 'if') {
    showChosen(() => (flow.condition(scope, options) ? template : other));
  } else if (flow.kind === 'switch') {
    const cases = childrenOf(template.content).filter(isTemplate);
    showChosen(() => chooseCase(flow.source, cases, scope, options));
  } else {
    const header = readLoop(flow.source, options);
    if (header) bindLoop(anchor, header, { row: stamp(template), empty: other && stamp(other) }, scope, options);
  }
  return true;
}

/**
 * Removes and returns the next element, if it is a template with this attribute.
 * @param {HTMLTemplateElement} template
 * @param {string} attribute
 */
function takeSibling(template, attribute) {
  const next = template.nextElementSibling;
  if (!isTemplate(next) || !next.hasAttribute(attribute)) return undefined;
  next.remove();
  return next;
}

/**
 * @param {Element} root
 * @param {HydrateOptions} options
 */
function reportNothingToDo(root, options) {
  const [code, message] = hasServerMarker(root)
    ? ['BN_HYDRATE_MARKERS_WITHOUT_TEMPLATE', 'this is rendered output, which has no bindings left; mount the template']
    : ['BN_HYDRATE_NO_DIRECTIVES', 'there is no directive, binding or interpolation under the root'];
  /** @type {Diagnostic} */
  const diagnostic = { code, level: 'warn', domain: 'hydration', message };
  options.onMismatch?.(diagnostic);
  report(options, diagnostic);
  if (options.recover === 'throw') throw new CodedError(code, message);
}

/**
 * @param {Node} node
 * @returns {boolean}
 */
function hasServerMarker(node) {
  if (node.nodeType === Node.COMMENT_NODE) return /** @type {Comment} */ (node).data.startsWith('bn:');
  return childrenOf(node).some(hasServerMarker);
}
