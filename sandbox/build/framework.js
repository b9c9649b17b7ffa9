// Bundles a framework for apps: `node build/framework.js OUT`. framework.json names the packages, which lie in
// ./node_modules, and a built-in framework has an adapter.js beside it. No code of a package is run here.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle, out, root, runBuild } from './esbuild.js';

/** @param {string} file */
const readJson = (file) => JSON.parse(readFileSync(join(root, file), 'utf8'));

/** @param {string} module */
const importing = (module) => `export * as all from ${JSON.stringify(module)};`;

/** @param {string} contents */
const bundleForPage = (contents) =>
  bundle({
    stdin: { contents, resolveDir: root },
    outfile: 'framework.js',
    platform: 'browser',
    target: 'es2022',
    format: 'iife',
    globalName: 'entry',
    minify: true,
    legalComments: 'none',
    define: { 'process.env.NODE_ENV': '"production"' },
  });

/**
 * A package and each subpath that it exports by name, if that can run in a page.
 * @param {string} name
 */
async function modulesOf(name) {
  const paths = Object.keys(readJson(`node_modules/${name}/package.json`).exports ?? {});
  const subpaths = paths.filter((path) => /^\.\/[^*]*[^*/]$/.test(path) && !/\.(json|css)$/.test(path));
  const usable = [];
  const errors = [];
  for (const module of [name, ...subpaths.map((path) => name + path.slice(1))]) {
    try {
      await bundleForPage(importing(module));
      usable.push(module);
    } catch (error) {
      errors.push(error);
    }
  }
  if (usable.length === 0) throw errors[0];
  return usable;
}

await runBuild(async () => {
  /** @type {{packages: string[], jsx: string}} */
  const { packages, jsx } = readJson('framework.json');
  const adapter = join(root, 'adapter.js');
  if (!existsSync(adapter)) writeFileSync(adapter, 'export {}');
  /** @type {Record<string, string>} What an app may import, and what it gets. */
  const modules = { ...(await import(pathToFileURL(adapter).href)).modules };
  if (Object.keys(modules).length === 0) {
    for (const name of packages) for (const module of await modulesOf(name)) modules[module] = module;
  }
  const jsxRuntime = jsx && `${jsx}/jsx-runtime`;
  if (jsxRuntime && !modules[jsxRuntime]) throw new Error(`${jsx} has no jsx-runtime.`);

  // Each module runs only if the app names it, since some change the framework by being imported.
  const loaders = Object.entries(modules).map(([name, file], at) => {
    writeFileSync(join(root, `module-${at}.js`), importing(file));
    return `${JSON.stringify(name)}: () => require('./module-${at}.js').all`;
  });
  await bundleForPage(`export * as adapter from './adapter.js'; export const modules = {${loaders}};`);
  const library = {
    imports: Object.keys(modules),
    jsxRuntime,
    versions: Object.fromEntries(packages.map((name) => [name, readJson(`node_modules/${name}/package.json`).version])),
    code: readFileSync(join(out, 'framework.js'), 'utf8'),
  };
  writeFileSync(join(out, 'library.json'), JSON.stringify(library));
});
