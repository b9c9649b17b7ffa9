// What the builds share. Each is run as `node build/NAME.js OUT`.
import { mkdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { mixedEngine } from './mixed-engine.js';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const out = resolve(process.argv[2]);

/**
 * @param {import('esbuild').BuildOptions} options
 * @returns {Promise<import('esbuild').Metafile['inputs']>} the files that went in
 */
export async function bundle(options) {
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
  // Resolution climbs to the top of the disk. What it finds above our libraries is in no hash, so it must not be used.
  const stray = Object.keys(metafile.inputs).find((file) => file.startsWith('../../'));
  if (stray) throw new Error(`${stray.replace(/^.*node_modules\//, '')} is imported, but no package depends on it.`);
  return metafile.inputs;
}

/** @param {import('esbuild').Message} message */
function describe({ text, location }) {
  return location ? `${location.file.replace(/^.*node_modules\//, '')}:${location.line}: ${text}` : text;
}

/** Runs a build, and tells the host in a few lines why it failed. @param {() => Promise<void>} steps */
export async function runBuild(steps) {
  try {
    mkdirSync(out, { recursive: true });
    await steps();
  } catch (error) {
    const { errors, message } = /** @type {import('esbuild').BuildFailure} */ (error);
    console.error(errors ? [...new Set(errors.map(describe))].join('\n') : message);
    process.exitCode = 1;
  }
}
