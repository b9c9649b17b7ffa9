// What runs beside an app, in the page's main world: the modules that it can import, and the line to the worker.
// It runs before the app does. A message starts with its kind and a name, which the app has no way to change.
import { plain } from '../realm/plain.js';
import { Freezer } from './freeze.js';

/**
 * What an adapter can tell the worker.
 * @typedef {object} Reporter
 * @property {(code: string, message: string) => void} fail The framework has swallowed an error.
 * @property {(code: string, message: string, expression?: string) => void} note It has reported something that fails nothing.
 * @property {(names: Record<string, string>) => void} declare The markup sees these names: each a value, signal or function.
 */

/** @typedef {(exports: any, reporter: Reporter) => object} Adapt Gives the exports to replace. */

/**
 * @typedef {object} Adapter
 * @property {string[]} [effects] The exports whose callbacks are effects or watchers.
 * @property {boolean} [logsErrors] Whether all that the framework gives `console.error` is an error that it swallowed.
 * @property {Adapt} [adapt]
 */

/** @typedef {(console: object) => {adapter: Adapter, modules: Record<string, () => any>}} Bundle */
/** @typedef {{data: import('../realm/scope.js').Data, imports: string[], jsxRuntime: string, freezes: boolean}} Setup */

const { stringify } = JSON;
const SPECIFIER = /\b(?:from|import)\s*["']([^"'\n]+)["']/g;

/**
 * The module "data".
 * @param {Setup['data']} data
 * @param {import('../realm/scope.js').Makers} makers
 * @param {(text: string) => void} send
 */
function dataModule({ context = {}, handlers = [] }, makers, send) {
  /** @type {Record<string, unknown>} */
  const names = Object.assign(Object.create(null), context);
  /** @param {string} name @param {any} [body] */
  function record(name, body) {
    names[name] = (/** @type {unknown[]} */ ...given) => {
      let told = '["[object]"]';
      try {
        told = stringify(plain(given));
      } catch {
        // An argument that holds itself is no mistake.
      }
      send(`call ${name} ${told}`);
      return body?.(...given);
    };
  }
  for (const name of handlers) record(name);
  for (const [name, make] of Object.entries(makers)) record(name, make(names));
  return { default: { ...names }, ...names };
}

/** A module's source, as an address. @param {string} name @param {object} exports */
function moduleAddress(name, exports) {
  const lines = Object.keys(exports).map((key, at) => `const _${at}=m[${stringify(key)}];export{_${at} as ${stringify(key)}};`);
  const source = `const m=__modules[${stringify(name)}];${lines.join('')}`;
  return `data:text/javascript,${encodeURIComponent(source)}`;
}

/** What compiled JSX calls. @param {any} runtime */
const jsxFactory = ({ jsx, jsxs, Fragment }) => ({
  Fragment,
  element(/** @type {unknown} */ type, /** @type {any} */ attributes, /** @type {unknown[]} */ ...children) {
    const { key, ...props } = attributes ?? {};
    if (children.length) props.children = children.length > 1 ? children : children[0];
    return (children.length > 1 ? jsxs : jsx)(type, props, key);
  },
});

/** An import that cannot be fetched throws nothing. @param {string[]} known @param {Reporter} reporter */
function watchImports(known, { fail }) {
  const failed = (/** @type {Event} */ { target }) => {
    if (!(target instanceof HTMLScriptElement) || target.src) return;
    const missing = [...target.text.matchAll(SPECIFIER)].find(([, name]) => !known.includes(name));
    fail('import_error', `${missing ? stringify(missing[1]) : 'a module'} cannot be imported: only ${known.join(', ')} can`);
  };
  addEventListener('error', failed, true);
}

/**
 * @param {Setup} setup
 * @param {import('../realm/scope.js').Makers} makers
 * @param {(text: string) => void} send
 */
export function answer({ data, imports, jsxRuntime, freezes }, makers, send) {
  /** @type {Reporter} */
  const reporter = {
    fail: (code, message) => send(`error - ${stringify([code, message])}`),
    note: (code, message, expression) => send(`note - ${stringify([code, message, expression])}`),
    declare: (names) => send(`names - ${stringify(names)}`),
  };
  /** @type {Freezer | undefined} */
  let freezer;

  /** The framework's script calls it, and is the first in the document. @param {Bundle} bundle */
  function start(bundle) {
    Reflect.deleteProperty(window, '__start');
    const script = /** @type {HTMLScriptElement} */ (document.currentScript);
    const logger = Object.create(console);
    const { adapter, modules } = bundle(logger);
    if (adapter.logsErrors) logger.error = (/** @type {any} */ error) => reporter.fail(String(error?.name ?? 'Error'), String(error?.message ?? error));
    if (freezes) freezer = new Freezer(script.src, 'effects' in adapter);

    /** @param {string} name */
    function load(name) {
      const real = modules[name]();
      /** @type {Record<string, unknown>} */
      const changes = { ...adapter.adapt?.(real, reporter) };
      for (const effect of adapter.effects ?? []) if (freezer && real[effect]) changes[effect] = freezer.effect(real[effect]);
      // CommonJS has each export on its default too.
      if (Object.keys(changes).some((key) => real.default?.[key])) changes.default = { ...real.default, ...changes };
      return { ...real, ...changes };
    }

    const loaded = { ...Object.fromEntries(imports.map((name) => [name, load(name)])), data: dataModule(data, makers, send) };
    Object.defineProperty(window, '__modules', { value: loaded });
    if (jsxRuntime) Object.defineProperty(window, '__jsx', { value: jsxFactory(load(jsxRuntime)) });
    const addresses = Object.fromEntries(Object.entries(loaded).map(([name, exports]) => [name, moduleAddress(name, exports)]));
    const map = Object.assign(document.createElement('script'), { type: 'importmap', text: stringify({ imports: addresses }) });
    script.replaceWith(map);
    map.remove();
    watchImports([...Object.keys(modules), 'data'], reporter);
    if (freezer) freezer.isOn = script.hasAttribute('data-frozen');
  }
  Object.assign(window, { __start: start });

  return () => void (freezer && (freezer.isOn = true));
}
