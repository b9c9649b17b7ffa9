// node-html-parser unpacks its entity tables and sets up a selector engine on import. That would cost every realm more than
// its template does, so here each waits for its first use. This rewrites its source, so only a known version is touched.
import { readFile } from 'node:fs/promises';

/** The version for which these rewrites were checked to be safe. */
const VERSION = '9.1.0';
/** They lie among the libraries' code, but the parser uses them too. */
const SHARED_HELPERS = /^\/\/#region \\0@oxc[^]*?^\/\/#endregion$/gm;
const DECODER = /^\/\/#region node_modules\/entities\/[^]*?(?=^\/\/#region \S*entities\/dist\/escape)/m;
const ENCODER = /^\/\/#region node_modules\/entities\/dist\/escape[^]*?(?=^\/\/#region src\/)/m;
const SELECTORS = /^\/\/#region node_modules\/css-select\/[^]*?(?=^\/\/#region src\/)/m;
const TAG_TABLES = /^const kClosesParagraph = [^]*?(?=^const kElementsClosedByClosingExcept)/m;

/** @param {string} source @param {RegExp} pattern @param {(...found: string[]) => string} replacement */
function rewrite(source, pattern, replacement) {
  if (!pattern.test(source)) throw new Error('This node-html-parser is not laid out as its version should be. Install it again.');
  return source.replace(pattern, replacement);
}

/** Code that runs only once one of its functions is called. @param {string} code @param {string[]} functions @param {string} shortcut */
function deferred(code, functions, shortcut = '') {
  const [loaded, load] = [`loaded$${functions[0]}`, `load$${functions[0]}`];
  const forwards = functions.map((name) => `const ${name} = (...given) => ${shortcut}(${loaded} ??= ${load}()).${name}(...given);`);
  return `let ${loaded}; function ${load}() {\n${code}\nreturn { ${functions} }; }\n${forwards.join('\n')}\n`;
}

/** @param {string} whole */
function lazily(whole) {
  let source = `${whole.match(SHARED_HELPERS)?.join('\n')}\n${whole.replace(SHARED_HELPERS, '')}`;
  source = rewrite(source, /^const htmlTrie = (.*);$/m, (_, trie) => `let trie$; const htmlTrie = { get: (key) => (trie$ ??= ${trie}).get(key) };`);
  source = rewrite(source, DECODER, (code) => deferred(code, ['decodeHTML', 'decodeHTMLAttribute$1'], '!/&[#a-z]/i.test(given[0]) ? given[0] : '));
  source = rewrite(source, ENCODER, (code) => deferred(code, ['encode']));
  source = rewrite(source, SELECTORS, (code) => deferred(code, ['selectAll', 'is', 'compile', '_compileUnsafe', 'prepareContext']));
  // V8 would make a hidden class for each key of these, in each realm. An object that starts with no prototype gets none.
  // It is given one afterwards, so that a tag such as <constructor> is parsed as the engine would parse it.
  source = rewrite(source, TAG_TABLES, (code) => code.replaceAll('{', 'Object.setPrototypeOf({ __proto__: null,').replaceAll('}', '}, Object.prototype)'));
  // It lists each tag in every mix of capitals.
  const voidTags = /^const builtInVoidTags = new Set\((\[[^\]]*\])[^]*?^\}\)\);$/m;
  return rewrite(source, voidTags, (_, tags) => `const builtInVoidTags = { has: (tag) => /^(?:${JSON.parse(tags).join('|')})$/i.test(tag) };`);
}

/** @param {string | URL} file */
const readJson = async (file) => JSON.parse(await readFile(file, 'utf8'));

/** @type {import('esbuild').Plugin} */
export const lazyHtmlParser = {
  name: 'lazy-html-parser',
  async setup(build) {
    const pinned = (await readJson(new URL('../../package.json', import.meta.url))).dependencies['node-html-parser'];
    if (pinned !== VERSION) throw new Error(`lazy-html-parser.js does not know node-html-parser ${pinned}. Check its rewrites, then name it there.`);
    build.onLoad({ filter: /node-html-parser[\\/]dist[\\/]index\.mjs$/ }, async ({ path }) => {
      const { version } = await readJson(path.replace(/dist.index\.mjs$/, 'package.json'));
      // An engine may bring any version of its own. It is the ground truth, so it must run, if more slowly.
      return version === VERSION ? { contents: lazily(await readFile(path, 'utf8')) } : undefined;
    });
  },
};
