// node-html-parser unpacks its entity tables and sets up a selector engine on import. That would cost every realm more than
// its template does, so here each waits for its first use. A version laid out otherwise is left as it is, and is only slower.
import { readFile } from 'node:fs/promises';

const DECODER = /^const htmlDecoder = .*getDecoder\(htmlDecodeTree\);$/m;
const TABLE = /^const htmlDecodeTree = (.*);$/m;
const ENCODER = /^const htmlTrie = (.*);$/m;
const SELECTORS = /^\/\/#region node_modules\/domhandler\/[^]*?(?=^\/\/#region src\/)/m;
const SELECTOR_FUNCTIONS = ['selectAll', 'selectOne', 'is'];

/** @param {string} source */
function deferEntities(source) {
  const uses = (/** @type {string} */ name) => source.split(name).length - 1;
  if (!DECODER.test(source) || uses('htmlDecodeTree') !== 2 || uses('htmlTrie') !== uses('htmlTrie.get(') + 1) return source;
  const table = TABLE.exec(source)?.[1];
  return source
    .replace(TABLE, '')
    .replace(DECODER, () => `let decode$; const htmlDecoder = (text, mode) =>
      /&[#a-z]/i.test(text) ? (decode$ ??= getDecoder(${table}))(text, mode) : text;`)
    .replace(ENCODER, (_, trie) => `let trie$; const htmlTrie = { get: (key) => (trie$ ??= ${trie}).get(key) };`);
}

/** @param {string} source */
function deferSelectors(source) {
  const forwards = SELECTOR_FUNCTIONS.map((name) => `const ${name} = (...given) => (selectors$ ??= load$()).${name}(...given);`);
  return source.replace(
    SELECTORS,
    (code) => `let selectors$; function load$() {\n${code}\nreturn { ${SELECTOR_FUNCTIONS} }; }\n${forwards.join('\n')}\n`,
  );
}

/** @type {import('esbuild').Plugin} */
export const lazyHtmlParser = {
  name: 'lazy-html-parser',
  setup(build) {
    build.onLoad({ filter: /node-html-parser[\\/]dist[\\/]index\.mjs$/ }, async ({ path }) => {
      const source = deferEntities(await readFile(path, 'utf8'));
      // Which of its names the rest of the file uses was checked for this version alone.
      const { version } = JSON.parse(await readFile(path.replace(/dist.index\.mjs$/, 'package.json'), 'utf8'));
      return { contents: version === '9.0.4' ? deferSelectors(source) : source };
    });
  },
};
