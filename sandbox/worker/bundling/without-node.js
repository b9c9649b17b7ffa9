// A realm has none of Node's modules. Importing one is harmless; using one is a gap in our stubs.
import { builtinModules } from 'node:module';
import { fileURLToPath } from 'node:url';

const REALM = fileURLToPath(new URL('../realm/', import.meta.url));
const ABSENT = new RegExp(`^(node:.*|${[...builtinModules, 'ws', 'buffer-image-size'].join('|')})$`);

/** @type {import('esbuild').Plugin} */
export const withoutNode = {
  name: 'without-node',
  setup(build) {
    build.onResolve({ filter: /^(node:)?url$/ }, () => ({ path: `${REALM}url.js` }));
    build.onResolve({ filter: ABSENT }, ({ path }) => ({ path, namespace: 'absent' }));
    build.onLoad({ filter: /./, namespace: 'absent' }, ({ path }) => ({
      resolveDir: REALM,
      // The bundler copies a module's own properties but keeps its prototype, so the trap goes there.
      contents: `module.exports = Object.create(new Proxy({}, {
        get: (_, name) => name === '__esModule' ? false : require('./guard.js').gap(${JSON.stringify(path)}),
      }));`,
    }));
  },
};
