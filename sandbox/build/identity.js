// Says which engine went into the bundles, in terms that are the same on any machine.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const MODULES = ['validate', 'server', 'runtime', 'mcp'].map((name) => `@basenative/${name}`);

/**
 * The package that a file belongs to.
 * @param {string} file
 */
function locate(file) {
  const [, folder = '', name = '', rest = ''] = /^(.*node_modules\/((?:@[^/]+\/)?[^/]+))\/(.*)$/.exec(file) ?? [];
  return { folder, name, path: `${name}/${rest}` };
}

/**
 * Git on Windows changes line endings and editors add a byte order mark; neither changes the code.
 * @param {string} file
 */
function read(file) {
  return readFileSync(file, 'utf8').replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
}

/**
 * @param {string} root the folder that the paths start from
 * @param {import('esbuild').Metafile['inputs']} inputs
 */
export function identify(root, inputs) {
  /** @param {string} folder */
  const versionOf = (folder) => String(JSON.parse(read(join(root, folder, 'package.json'))).version ?? 'unknown');
  /** @param {string} file */
  const isOwn = (file) => file.startsWith('node_modules/') && locate(file).name.startsWith('@basenative/');

  const own = Object.keys(inputs).filter(isOwn);
  const code = own.map((file) => `${locate(file).path}\n${read(join(root, file))}`).sort();
  // The server's HTML parser repairs bad markup differently from one release to the next, so it decides verdicts too.
  const libraries = own
    .flatMap((file) => inputs[file].imports.map(({ path }) => path))
    .filter((file) => /^(\.\.\/)?node_modules\//.test(file) && !isOwn(file))
    .map(locate)
    .map(({ folder, name }) => [name, versionOf(folder)])
    .sort();
  const modules = MODULES.map((name) => [name, versionOf(`node_modules/${name}`)]);
  const agreed = modules.every(([, version]) => version === modules[0][1]);
  return {
    version: agreed ? modules[0][1] : modules.map((pair) => pair.join(' ').replace('@basenative/', '')).join(', '),
    digest: createHash('sha256').update(JSON.stringify([code, Object.fromEntries(libraries)])).digest('hex'),
    packages: Object.fromEntries([...modules, ...libraries]),
  };
}
