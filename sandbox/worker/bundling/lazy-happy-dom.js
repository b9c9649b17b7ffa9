// happy-dom defines some 500 classes on import, and a template needs about 30. Here each of its modules runs on first use.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, posix } from 'node:path';

const LIB = dirname(createRequire(import.meta.url).resolve('happy-dom'));
const NAMESPACE = 'happy-dom';
const IMPORT = /^import (?:(\w+)|\{ (.+) \}) from '(.+)';$/gm;

/**
 * One of happy-dom's modules as CommonJS, with a `require` at each use of an import.
 * @param {string} source
 * @param {import('esbuild').PluginBuild['esbuild']} esbuild
 */
async function requireOnUse(source, esbuild) {
  /** @type {Record<string, string>} */
  const define = {};
  /** @type {string[]} */
  const requires = [];
  let exports = '';
  const body = source
    .replace(IMPORT, (_, whole, /** @type {string} */ members, path) => {
      for (const binding of whole ? [whole] : members.split(', ')) {
        const [member, local = member] = binding.split(' as ');
        define[local] = `__import${requires.length}__`;
        requires.push(`(require('${path}')${whole ? '' : `.${member}`})`);
      }
      return '';
    })
    .replace(/^export (default )?class (\w+)/gm, (_, isDefault, name) => {
      exports += `\nmodule.exports${isDefault ? '' : `.${name}`} = ${name};`;
      return `class ${name}`;
    })
    .replace(/^export default /m, 'module.exports = ')
    .replace(/^export \{\};$/m, '');
  // esbuild knows which uses of a name are the import and which are locals that shadow it.
  const { code } = await esbuild.transform(body + exports, { define });
  return code.replace(/__import(\d+)__/g, (_, index) => requires[index]);
}

/** A module with a loader for each class that happy-dom puts on its window. */
async function windowClasses() {
  const window = await readFile(join(LIB, 'window/BrowserWindow.js'), 'utf8');
  const extender = await readFile(join(LIB, 'window/WindowContextClassExtender.js'), 'utf8');
  const imports = [...window.matchAll(IMPORT)].filter(([, name]) => window.includes(`\n    ${name} = ${name};`));
  const loaders = [...imports, ...extender.matchAll(IMPORT)]
    .filter(([, name, , path]) => name && path.startsWith('.'))
    .map(([, name, , path]) => `['${name.replace(/Implementation$/, '')}', () => require('${path}')]`);
  return `export default new Map([${loaders}]);`;
}

/** @type {import('esbuild').Plugin} */
export const lazyHappyDom = {
  name: 'lazy-happy-dom',
  setup(build) {
    build.onResolve({ filter: /^happy-dom\/lib\// }, ({ path }) => ({
      path: path.slice('happy-dom/lib/'.length),
      namespace: NAMESPACE,
    }));
    build.onResolve({ filter: /^\./, namespace: NAMESPACE }, ({ path, importer }) => ({
      path: posix.join(posix.dirname(importer), path),
      namespace: NAMESPACE,
    }));
    build.onLoad({ filter: /^window\/classes\.js$/, namespace: NAMESPACE }, async () => ({
      contents: await windowClasses(),
    }));
    build.onLoad({ filter: /./, namespace: NAMESPACE }, async ({ path }) => {
      const source = await readFile(join(LIB, path), 'utf8');
      const contents = path === 'PropertySymbol.js' ? source : await requireOnUse(source, build.esbuild);
      return { contents, resolveDir: LIB };
    });
  },
};
