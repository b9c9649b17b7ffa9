// Bundles the worker: `node build/build.js OUT`. The chosen engine is whatever lies in ./node_modules/@basenative.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as program from '../worker/bundles.js';
import { bundle, out, root, runBuild } from './esbuild.js';
import { identify } from './identity.js';

await runBuild(async () => {
  const inputs = Object.assign({}, ...(await Promise.all(program.BUNDLES.map(bundle))));
  for (const [place, file] of Object.entries({ ...program }.COPIES ?? {})) cpSync(file, join(out, place));
  writeFileSync(join(out, 'engine.json'), JSON.stringify(identify(root, inputs)));
});
