// The bundled stand-in for @basenative/server.

import { Renderer } from './renderer.js';

/** @import { Scope } from '../runtime/shared/expression.js' */
/** @import { RenderOptions } from './renderer.js' */

/** @type {WeakMap<RenderOptions, Renderer>} The latest render that each options object was given to. */
const renders = new WeakMap();

/**
 * Faults in the template go to `options.onDiagnostic`, and the rest is still rendered.
 * @param {string} template
 * @param {Scope} [context]
 * @param {RenderOptions} [options]
 * @returns {string}
 */
export function render(template, context = {}, options = {}) {
  if (typeof template !== 'string') throw new TypeError('The template must be a string');
  const renderer = new Renderer(options);
  renders.set(options, renderer);
  return renderer.document(template, context);
}

/**
 * Renders the `@defer` blocks that `render` left out.
 * @param {RenderOptions} options The object that `render` was given.
 * @returns {{id: string, html: string, script: string}[]} Each `script` fills its placeholder in a browser.
 */
export function resolveDeferred(options) {
  const renderer = renders.get(options);
  if (!renderer) return [];
  return renderer.deferred.map(({ id, source, scope }) => {
    const html = renderer.document(source, scope);
    const literal = JSON.stringify(html).replaceAll('<', '\\u003c');
    return {
      id,
      html,
      script: `<script>document.querySelector('[data-bn-defer="${id}"]').innerHTML=${literal}</script>`,
    };
  });
}
