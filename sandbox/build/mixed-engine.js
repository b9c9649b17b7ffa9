// Lets some of our modules stand in beside official ones, in a checkout that lacks them.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

/**
 * Ours reach each other by relative path, into files that an official neighbour does not have.
 * @param {string} root the folder that holds our own `engine`
 * @returns {import('esbuild').Plugin}
 */
export const mixedEngine = (root) => ({
  name: 'mixed-engine',
  setup(build) {
    build.onResolve({ filter: /^\.\.\/(runtime\/shared\/[\w-]+|\w+\/index)\.js$/ }, ({ path, resolveDir, kind }) => {
      if (!/@basenative[\\/]\w+$/.test(resolveDir) || existsSync(resolve(resolveDir, path))) return undefined;
      const [, module, file] = path.split('/');
      if (file === 'index.js') return build.resolve(`@basenative/${module}`, { resolveDir, kind });
      return { path: join(root, 'engine', path.slice('../'.length)) };
    });
  },
});
