// What gets bundled: the worker's two threads, and one script for each kind of realm.
// The host rewrites build-options.json to get a worker with a browser, or with the probes that measure agreement.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { lazyHtmlParser } from './bundling/lazy-html-parser.js';
import { lazyHappyDom } from './bundling/lazy-happy-dom.js';
import { lazyPolyfills } from './bundling/lazy-polyfills.js';
import { withoutNode } from './bundling/without-node.js';

/** @typedef {import('esbuild').BuildOptions} BuildOptions */

/** @param {string} path */
const source = (path) => [fileURLToPath(new URL(path, import.meta.url))];

const { browser, probes } = JSON.parse(readFileSync(source('./build-options.json')[0], 'utf8'));

/** @type {BuildOptions} */
const COMMON = { bundle: true, target: 'node20', minifyWhitespace: true, minifySyntax: true };

/** @param {string} name @returns {BuildOptions} */
const thread = (name) => ({
  ...COMMON,
  entryPoints: source(`./${name}.js`),
  outfile: `${name}.cjs`,
  platform: 'node',
  format: 'cjs',
  define: { WITH_BROWSER: String(browser), WITH_PROBES: String(probes) },
});

/**
 * A script whose value is the entry's `answer` function. It is strict throughout, so that no function hands a template
 * the global object as its `this`.
 * @param {string} path
 * @param {string} name
 * @returns {BuildOptions}
 */
const realm = (path, name) => ({
  ...COMMON,
  entryPoints: source(path),
  outfile: `${name}.js`,
  platform: 'neutral',
  mainFields: ['module', 'main'],
  format: 'iife',
  // Only then does esbuild wrap a lazy module in a bare function. Otherwise each costs every realm an object too.
  minifyIdentifiers: true,
  globalName: 'entry',
  banner: { js: '(() => {"use strict";' },
  footer: { js: 'return entry.answer})()' },
  plugins: [withoutNode, lazyHappyDom, lazyHtmlParser, lazyPolyfills],
});

export const BUNDLES = [
  thread('main'),
  thread('thread'),
  realm('./realm/render.js', 'render'),
  realm('./realm/tools.js', 'tools'),
  ...(browser
    ? [
        ...['page-world', 'template-world', 'observer'].map((name) => realm(`./browser/${name}.js`, name)),
        realm('./apps/app-world.js', 'app-world'),
        thread('apps/jsx'),
        realm('./workbench/survey.js', 'survey'),
      ]
    : [realm('./shim/realm.js', 'shim')]),
];

/** Files to copy beside the bundles, by their place there. @type {Record<string, string>} */
export const COPIES = browser ? { 'axe.js': createRequire(import.meta.url).resolve('axe-core/axe.min.js') } : {};
