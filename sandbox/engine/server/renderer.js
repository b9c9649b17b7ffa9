// Walks a parsed template and writes HTML.

import { NodeType, parse } from 'node-html-parser';
import { chooseCase, flowOf, loopRows, readLoop, reportDuplicateKey } from '../runtime/shared/control-flow.js';
import { evaluateExpression, innerScope } from '../runtime/shared/expression.js';
import { fill, renderAttributes } from './attributes.js';
import { escapeText } from './escape.js';

/** @import { HTMLElement, Node } from 'node-html-parser' */
/** @import { Reporting } from '../runtime/shared/diagnostics.js' */
/** @import { Scope } from '../runtime/shared/expression.js' */

/**
 * @typedef {Reporting & {hydratable?: boolean}} RenderOptions
 * @typedef {{id: string, source: string, scope: Scope}} Deferred
 * @typedef {{html: string | null, consumed?: HTMLElement}} Outcome
 *   `html` is null when nothing is shown. `consumed` is the `@else` or `@empty` that went with the template.
 */

/** @param {string} html */
function read(html) {
  return parse(html, { comment: true });
}

/**
 * The official server parses a directive's output once more, which ends a `<p>` that has gained a `<div>`.
 * @param {string} html
 */
function repair(html) {
  return html.includes('<') ? read(html).toString() : html;
}

/**
 * @param {Node | undefined} node
 * @returns {node is HTMLElement}
 */
function isTemplate(node) {
  return node?.rawTagName === 'template';
}

/**
 * @param {Node[]} siblings
 * @param {number} index
 */
function nextElement(siblings, index) {
  do index++;
  while (index < siblings.length && siblings[index].nodeType !== NodeType.ELEMENT_NODE);
  return siblings[index];
}

/** The state of one call to `render`. */
export class Renderer {
  /** @param {RenderOptions} options */
  constructor(options) {
    this.options = options;
    /** @type {Deferred[]} */
    this.deferred = [];
    /** @type {Map<HTMLElement, Node[]>} Parsed once, however many rows use them. */
    this.contents = new Map();
  }

  /**
   * @param {string} source
   * @param {Scope} scope
   */
  document(source, scope) {
    return this.nodes(read(source).childNodes, scope);
  }

  /**
   * A template's content is parsed again on its own, which can repair bad markup differently.
   * @param {HTMLElement} template
   */
  contentOf(template) {
    let nodes = this.contents.get(template);
    if (!nodes) this.contents.set(template, (nodes = read(template.innerHTML).childNodes));
    return nodes;
  }

  /**
   * @param {Node[]} siblings
   * @param {Scope} scope
   * @returns {string}
   */
  nodes(siblings, scope) {
    let html = '';
    /** @type {Node | undefined} */
    let consumed;
    for (const [index, node] of siblings.entries()) {
      if (node.nodeType === NodeType.TEXT_NODE) html += fill(node.rawText, escapeText, scope, this.options);
      else if (node.nodeType === NodeType.COMMENT_NODE) html += node.toString();
      else if (!isTemplate(node)) html += this.element(/** @type {HTMLElement} */ (node), scope);
      else {
        const outcome = this.template(node, nextElement(siblings, index), scope);
        if (node !== consumed) html += outcome ? repair(outcome.html ?? '') : node.toString();
        consumed = outcome?.consumed;
      }
    }
    return html;
  }

  /**
   * @param {HTMLElement} element
   * @param {Scope} scope
   */
  element(element, scope) {
    const tag = element.rawTagName;
    const { localName } = element;
    if (localName === 'style' || (localName === 'script' && element.getAttribute('type') !== 'application/json')) {
      return element.toString();
    }
    const { attributes, content } = renderAttributes(element.rawAttrs, scope, this.options);
    const inner = content ?? this.nodes(element.childNodes, scope);
    // The parser keeps the white space after a tag's name, and tells it in no public way.
    const start = `<${tag}${attributes && element['_rawAttrsSeparator'] + attributes.slice(1)}>`;
    return element.isVoidElement ? start : `${start}${inner}</${tag}>`;
  }

  /**
   * @param {HTMLElement} template
   * @param {Node | undefined} next The element that follows it.
   * @param {Scope} scope
   * @returns {Outcome | undefined} Nothing for a template that stays as written.
   */
  template(template, next, scope) {
    if (template.hasAttribute('@defer')) return { html: this.defer(template, scope) };
    const flow = flowOf(template, 'server');
    if (!flow) return undefined;
    if (flow.kind === 'switch') {
      const chosen = chooseCase(flow.source, template.childNodes.filter(isTemplate), scope, this.options);
      return { html: this.branch('switch', chosen, scope) };
    }
    const other = isTemplate(next) && next.hasAttribute(flow.kind === 'if' ? '@else' : '@empty') ? next : undefined;
    if (flow.kind === 'if') {
      return {
        html: this.branch('if', flow.condition(scope, this.options) ? template : other, scope),
        consumed: other,
      };
    }
    const header = readLoop(flow.source, this.options);
    if (!header) return undefined;
    const rows = loopRows(header, scope, this.options);
    const html = rows.length ? this.loop(template, rows, header.key, scope) : this.branch('empty', other, scope);
    return { html, consumed: other };
  }

  /**
   * @param {string} label
   * @param {HTMLElement | undefined} template
   * @param {Scope} scope
   */
  branch(label, template, scope) {
    return template ? this.mark(label, this.nodes(this.contentOf(template), scope)) : null;
  }

  /**
   * @param {HTMLElement} template
   * @param {Scope[]} rows
   * @param {string | undefined} track
   * @param {Scope} outer
   */
  loop(template, rows, track, outer) {
    const keys = new Set();
    let html = '';
    for (const variables of rows) {
      const scope = innerScope(outer, variables);
      let detail = '';
      if (track !== undefined) {
        const key = evaluateExpression(track, scope, this.options);
        if (keys.has(key)) reportDuplicateKey(track, this.options);
        keys.add(key);
        // Encoded even with markers off, since the official server then still throws on half a surrogate pair.
        detail = `:key=${encodeURIComponent(String(key))}`;
      }
      html += this.mark('for:item', this.nodes(this.contentOf(template), scope), detail);
    }
    return this.mark('for', html);
  }

  /**
   * @param {HTMLElement} template
   * @param {Scope} scope
   */
  defer(template, scope) {
    const id = `d${this.deferred.length}`;
    // Like the official server, this keeps only the innermost scope.
    this.deferred.push({ id, source: template.innerHTML, scope: { ...scope } });
    return `<div data-bn-defer="${id}"></div>${this.options.hydratable ? `<!--bn:defer:${id}-->` : ''}`;
  }

  /**
   * @param {string} label
   * @param {string} html
   */
  mark(label, html, detail = '') {
    return this.options.hydratable ? `<!--bn:${label}${detail}-->${html}<!--/bn:${label}-->` : html;
  }
}
