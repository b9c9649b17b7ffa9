// Bundles a framework for apps: `node build/framework.js OUT`. framework.json names the packages, which lie in
// ./node_modules, and an adapter.js may lie beside it. No code of a package is run here.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle, out, root, runBuild } from './esbuild.js';

/** @param {string} file */
const readJson = (file) => JSON.parse(readFileSync(join(root, file), 'utf8'));

/** @param {string} module */
const importing = (module) => `export * as all from ${JSON.stringify(module)};`;

/** The build to take in place of a package's default one. @type {Record<string, string>} */
let alias = {};

/** @param {string} contents */
const bundleForPage = (contents) =>
  bundle({
    stdin: { contents, resolveDir: root },
    outfile: 'framework.js',
    alias,
    platform: 'browser',
    target: 'es2022',
    format: 'iife',
    globalName: 'entry',
    minify: true,
    legalComments: 'none',
    define: { 'process.env.NODE_ENV': '"production"' },
  });

/**
 * A package, and each subpath that it exports by name if that can run in a page.
 * @param {string} name
 */
async function modulesOf(name) {
  const paths = Object.keys(readJson(`node_modules/${name}/package.json`).exports ?? {});
  const usable = [name];
  for (const path of paths.filter((path) => /^\.\/[^*]*[^*/]$/.test(path) && !/\.(json|css)$/.test(path))) {
    const module = name + path.slice(1);
    if (await bundleForPage(importing(module)).catch(() => false)) usable.push(module);
  }
  return usable;
}

await runBuild(async () => {
  /** @type {{packages: string[], jsx: string, asked: string[]}} */
  const { packages, jsx, asked } = readJson('framework.json');
  const file = join(root, 'adapter.js');
  if (!existsSync(file)) writeFileSync(file, 'export {}');
  const adapter = await import(pathToFileURL(file).href);
  alias = adapter.builds ?? {};
  /** What an app may import. @type {string[]} */
  const modules = asked.length ? [] : (adapter.modules ?? []);
  if (asked.length) for (const name of packages) modules.push(...(await modulesOf(name)));
  const jsxRuntime = jsx && `${jsx}/jsx-runtime`;
  if (jsxRuntime && !modules.includes(jsxRuntime)) throw new Error(`${jsx} has no jsx-runtime.`);

  // Each module runs only if the app names it, since some change the framework by being imported.
  const loaders = modules.map((name, at) => {
    writeFileSync(join(root, `module-${at}.js`), importing(name));
    return `${JSON.stringify(name)}: () => require('./module-${at}.js').all`;
  });
  await bundleForPage(`export * as adapter from './adapter.js'; export const modules = {${loaders}};`);
  const library = {
    imports: modules,
    jsxRuntime,
    versions: Object.fromEntries(packages.map((name) => [name, readJson(`node_modules/${name}/package.json`).version])),
    code: readFileSync(join(out, 'framework.js'), 'utf8'),
  };
  writeFileSync(join(out, 'library.json'), JSON.stringify(library));
});
