// Bundles the worker: `node build/build.js OUT`. The chosen engine is whatever lies in ./node_modules/@basenative.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import * as program from '../worker/bundles.js';
import { identify } from './identity.js';
import { mixedEngine } from './mixed-engine.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const out = resolve(process.argv[2]);

/**
 * @param {import('esbuild').BuildOptions} options
 * @returns {Promise<import('esbuild').Metafile['inputs']>} the files that went in
 */
async function bundle(options) {
  const { metafile } = await build({
    bundle: true,
    target: 'node20',
    logLevel: 'silent',
    // A tsconfig.json in some folder above the cache must not change the result.
    tsconfigRaw: {},
    ...options,
    plugins: [...(options.plugins ?? []), mixedEngine(root)],
    absWorkingDir: root,
    outfile: join(out, basename(String(options.outfile))),
    metafile: true,
  });
  return metafile.inputs;
}

/** @param {import('esbuild').Message} message */
function describe({ text, location }) {
  return location ? `${location.file.replace(/^.*node_modules\//, '')}:${location.line}: ${text}` : text;
}

try {
  mkdirSync(out, { recursive: true });
  const inputs = Object.assign({}, ...(await Promise.all(program.BUNDLES.map(bundle))));
  // Resolution climbs to the top of the disk. What it finds above our libraries is in no hash, so it must not be used.
  const stray = Object.keys(inputs).find((file) => file.startsWith('../../'));
  if (stray) throw new Error(`${stray.replace(/^.*node_modules\//, '')} is imported, but no package depends on it.`);
  for (const [place, file] of Object.entries({ ...program }.COPIES ?? {})) cpSync(file, join(out, place));
  writeFileSync(join(out, 'engine.json'), JSON.stringify(identify(root, inputs)));
} catch (error) {
  const { errors, message } = /** @type {import('esbuild').BuildFailure} */ (error);
  console.error(errors ? [...new Set(errors.map(describe))].join('\n') : message);
  process.exitCode = 1;
}
