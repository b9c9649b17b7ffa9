// node-html-parser unpacks its entity tables and sets up a selector engine on import. That would cost every realm more than
// its template does, so here each waits for its first use. This rewrites its source, so only a known version is touched.
import { readFile } from 'node:fs/promises';

const DECODER = /^const htmlDecoder = .*getDecoder\(htmlDecodeTree\);$/m;
const TABLE = /^const htmlDecodeTree = (.*);$/m;
const ENCODER = /^const htmlTrie = (.*);$/m;
const SELECTORS = /^\/\/#region node_modules\/css-select\/[^]*?(?=^\/\/#region src\/)/m;
const SELECTOR_FUNCTIONS = ['selectAll', 'is', 'compile', '_compileUnsafe', 'prepareContext'];
/** It lies among the selector engine's code, but the parser uses it too. */
const SHARED_HELPER = /^\/\/#region .*objectSpread2\.js$[^]*?^\/\/#endregion$/m;
/** The version for which these rewrites were checked to be safe. */
const VERSION = '9.1.0';
const UNLIKE = 'This node-html-parser is not laid out as its version should be. Install it again.';

/** @param {string} source */
function deferEntities(source) {
  const uses = (/** @type {string} */ name) => source.split(name).length - 1;
  if (!DECODER.test(source) || uses('htmlDecodeTree') !== 2 || uses('htmlTrie') !== uses('htmlTrie.get(') + 1) {
    throw new Error(UNLIKE);
  }
  const table = TABLE.exec(source)?.[1];
  return source
    .replace(TABLE, '')
    .replace(DECODER, () => `let decode$; const htmlDecoder = (text, mode) =>
      /&[#a-z]/i.test(text) ? (decode$ ??= getDecoder(${table}))(text, mode) : text;`)
    .replace(ENCODER, (_, trie) => `let trie$; const htmlTrie = { get: (key) => (trie$ ??= ${trie}).get(key) };`);
}

/** @param {string} source */
function deferSelectors(source) {
  const helper = SHARED_HELPER.exec(source)?.[0];
  if (!helper || !SELECTORS.test(source)) throw new Error(UNLIKE);
  const forwards = SELECTOR_FUNCTIONS.map((name) => `const ${name} = (...given) => (selectors$ ??= load$()).${name}(...given);`);
  return source.replace(
    SELECTORS,
    (code) => `${helper}\nlet selectors$; function load$() {\n${code}\nreturn { ${SELECTOR_FUNCTIONS} }; }\n${forwards.join('\n')}\n`,
  );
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
      return version === VERSION ? { contents: deferSelectors(deferEntities(await readFile(path, 'utf8'))) } : undefined;
    });
  },
};
