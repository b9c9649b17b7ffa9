// What is built for `bn-evals suite --bundled-engine`: the engine's stdio server, as one file.

/** @type {import('esbuild').BuildOptions[]} */
export const BUNDLES = [
  {
    entryPoints: ['node_modules/@basenative/mcp/bin.js'],
    outfile: 'server.mjs',
    platform: 'node',
    format: 'esm',
  },
];
