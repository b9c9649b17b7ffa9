// An app as the browser's driver wants it: the document, its one file, and what the app has called and thrown.
import { join } from 'node:path';
import { ADDRESS } from '../browser/page.js';
import { Failure, Gap, TEMPLATE_BYTES } from '../limits.js';
import { makersSource, readBundle } from '../realms.js';
import { runnable } from './document.js';

/** @import { Data } from '../realm/scope.js' */

/**
 * A framework, as build/framework.js makes it.
 * @typedef {{imports: string[], jsxRuntime: string, code: string}} Library
 */

const FRAMEWORK = new URL('framework.js', ADDRESS).href;
const MOST_NOTES = 100;
const BUILT_IN_ERROR = /^(?:(?:Eval|Range|Reference|Syntax|Type|URI)?Error|BN_EXPR_EVALUATION_FAILED|BN_EFFECT_LOOP|import_error)$/;
const BAD_IMPORT = /Failed to resolve module specifier|does not provide an export named|Failed to fetch dynamically/;

/** @type {Map<string, Omit<Library, 'code'> & {file: {type: string, body: string}}>} */
const libraries = new Map();
/** @type {string | undefined} */
let world;

/** The app is at fault, and `mistake` names how. */
export class AppFailure extends Failure {
  /** @param {string} mistake @param {string} message */
  constructor(mistake, message) {
    super(message.slice(0, 1000));
    this.mistake = mistake;
  }
}

/** Keeps a framework for later jobs, which name it by its key. @param {string} key @param {Library} library */
export function keepLibrary(key, { code, ...rest }) {
  const body = `__start((console) => {${code}\nreturn entry})`;
  libraries.set(key, { ...rest, file: { type: 'text/javascript', body } });
}

/** @type {import('./document.js').Compile} */
function compileJsx(code, line) {
  if (!code.includes('<')) return code;
  /** @type {ReturnType<import('./jsx.js').compile>} */
  const compiled = require(join(__dirname, 'jsx.cjs')).compile(code);
  if ('code' in compiled) return compiled.code;
  throw new AppFailure('compile_error', `it does not compile: ${compiled.error} (line ${line + compiled.line - 1})`);
}

/** An error's kind is published, so it is never a name that the app chose. @param {string} name @param {string} message */
function failureFrom(name, message) {
  const kind = BAD_IMPORT.test(message) ? 'import_error' : BUILT_IN_ERROR.test(name) ? name : 'Error';
  return new AppFailure(kind, message);
}

/** What the page's main world has told us, across reloads. */
class Messages {
  /** @type {Map<string, unknown[]>} */
  calls = new Map();
  /** @type {{code: string, message: string, expression?: string}[]} */
  notes = [];
  /** What each name that the markup sees is, if the framework's adapter says. @type {Record<string, string>} */
  names = {};
  /** @type {AppFailure | undefined} */
  failure;

  /** @param {string} text */
  take(text) {
    const [head, kind, name] = /** @type {string[]} */ (/^(\S+) (\S+) /.exec(text));
    const json = text.slice(head.length);
    // The app can spoil what follows the name, with a `toJSON` of its own.
    const value = json === 'undefined' ? null : JSON.parse(json);
    const list = Array.isArray(value) ? value : [value];
    const [code = '', message = '', expression] = kind === 'call' ? [] : list.map((part) => (typeof part === 'string' ? part.slice(0, 500) : ''));
    if (kind === 'call') this.#callsOf(name).push(list);
    else if (kind === 'names') Object.assign(this.names, value);
    else if (kind === 'error') this.failure ??= failureFrom(code, code === 'import_error' ? message : `${code}: ${message}`);
    else if (this.notes.length < MOST_NOTES) this.notes.push({ code, message, expression });
  }

  /** @param {string} name */
  #callsOf(name) {
    if (!this.calls.has(name)) this.calls.set(name, []);
    return /** @type {unknown[]} */ (this.calls.get(name));
  }
}

/**
 * Throws `Failure` if the app is too large or does not compile.
 * @param {string} source
 * @param {Data} data
 * @param {string} framework The key of a library that has been kept.
 * @param {{freezes?: boolean}} [options] Whether the framework's writes are off from the first action on. Errors then count for nothing.
 */
export function appSite(source, data, framework, { freezes = false } = {}) {
  const library = libraries.get(framework);
  if (!library) throw new Gap('the framework of the app was not sent');
  if (Buffer.byteLength(source) > TEMPLATE_BYTES) throw new Failure('the app is larger than 256 KiB');
  const document = runnable(source, library.jsxRuntime ? compileJsx : undefined);
  const imports = library.imports.filter((name) => ['"', "'", '`'].some((quote) => source.includes(quote + name + quote)));
  // Importing each ahead means that a later import() has nothing to load, which the clock would not wait for.
  const preload = [...imports, 'data'].map((name) => `import ${JSON.stringify(name)};`).join('');
  const setup = JSON.stringify({ data, imports, jsxRuntime: library.jsxRuntime, freezes });
  world ??= readBundle('app-world.js');
  const messages = new Messages();
  /** How many calls each handler had before the first action. @type {Map<string, number> | undefined} */
  let idleCalls;

  /** @satisfies {import('../browser/page.js').Site & Record<string, unknown>} */
  const site = {
    // All that we add is on the first line, so an error's line is the answer's.
    get html() {
      const frozen = freezes && idleCalls ? ' data-frozen' : '';
      // Without CORS, a browser hides the errors that the script throws, and its rejections.
      return `<!doctype html><script crossorigin src="${FRAMEWORK}"${frozen}></script><script type="module">${preload}</script>${document}`;
    },
    source,
    // A framework may compile its templates with `Function`.
    policy: `script-src 'unsafe-inline' 'unsafe-eval' data: ${FRAMEWORK}`,
    file: (/** @type {string} */ url) => (url === FRAMEWORK ? library.file : undefined),
    script: `(send) => ${world}(JSON.parse(${JSON.stringify(setup)}), ${makersSource(data.functions)}, send)`,
    onMessage: (/** @type {string} */ text) => messages.take(text),
    async beforeAction(page) {
      idleCalls = new Map([...messages.calls].map(([name, made]) => [name, made.length]));
      if (freezes) await page.tell({});
    },
    ask: ({ kind, handler }) => (kind === 'ReadCalls' ? [...(messages.calls.get(handler) ?? [])] : (idleCalls?.get(handler) ?? 0)),
    check({ errors: [error] }) {
      const name = /^(\w*Error)\b/.exec(error ?? '')?.[1];
      if (error !== undefined) messages.failure ??= failureFrom(name ?? '', name ? error : `it threw ${error}`);
      if (messages.failure && !freezes) throw messages.failure;
    },
    messages,
    notes: messages.notes,
  };
  return site;
}
