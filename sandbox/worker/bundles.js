// What gets bundled: the worker's two threads, and one script for each kind of realm.
import { fileURLToPath } from 'node:url';
import { lazyHtmlParser } from './bundling/lazy-html-parser.js';
import { lazyHappyDom } from './bundling/lazy-happy-dom.js';
import { withoutNode } from './bundling/without-node.js';

/** @typedef {import('esbuild').BuildOptions} BuildOptions */

/** @param {string} path */
const source = (path) => [fileURLToPath(new URL(path, import.meta.url))];

/** @type {BuildOptions} */
const COMMON = { bundle: true, target: 'node20', minifyWhitespace: true, minifySyntax: true };

/** @param {string} name @returns {BuildOptions} */
const thread = (name) => ({
  ...COMMON,
  entryPoints: source(`./${name}.js`),
  outfile: `${name}.cjs`,
  platform: 'node',
  format: 'cjs',
});

/**
 * A script whose value is the entry's `answer` function. It is strict throughout, so that no function hands a template
 * the global object as its `this`.
 * @param {string} name
 * @returns {BuildOptions}
 */
const realm = (name) => ({
  ...COMMON,
  entryPoints: source(`./realm/${name}.js`),
  outfile: `${name}.js`,
  platform: 'neutral',
  mainFields: ['module', 'main'],
  format: 'iife',
  // Only then does esbuild wrap a lazy module in a bare function. Otherwise each costs every realm an object too.
  minifyIdentifiers: true,
  globalName: 'entry',
  banner: { js: '(() => {"use strict";' },
  footer: { js: 'return entry.answer})()' },
  plugins: [withoutNode, lazyHappyDom, lazyHtmlParser],
});

export const BUNDLES = [thread('main'), thread('thread'), realm('render'), realm('hydrate'), realm('tools')];
