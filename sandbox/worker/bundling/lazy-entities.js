// node-html-parser unpacks its entity tables on import, which would cost every realm more than its template does.
import { readFile } from 'node:fs/promises';

const DECODER = /^const htmlDecoder = (.*getDecoder\(htmlDecodeTree\));$/m;
const TABLE = /^const htmlDecodeTree = (.*);$/m;
const ENCODER = /^const htmlTrie = (.*);$/m;

/**
 * Defers each table to its first use. A version laid out otherwise is left as it is, and is only slower.
 * @type {import('esbuild').Plugin}
 */
export const lazyEntities = {
  name: 'lazy-entities',
  setup(build) {
    build.onLoad({ filter: /node-html-parser[\\/]dist[\\/]index\.mjs$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const uses = (/** @type {string} */ name) => source.split(name).length - 1;
      const known = DECODER.test(source) && uses('htmlDecodeTree') === 2 && uses('htmlTrie') === uses('htmlTrie.get(') + 1;
      if (!known) return undefined;
      const table = TABLE.exec(source)?.[1];
      const contents = source
        .replace(TABLE, '')
        .replace(DECODER, () => `let decode$; const htmlDecoder = (text, mode) =>
          /&[#a-z]/i.test(text) ? (decode$ ??= getDecoder(${table}))(text, mode) : text;`)
        .replace(ENCODER, (_, trie) => `let trie$; const htmlTrie = { get: (key) => (trie$ ??= ${trie}).get(key) };`);
      return { contents };
    });
  },
};
