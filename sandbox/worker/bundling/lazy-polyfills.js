// Each realm makes a function for every module in its bundle, used or not. Bundled first, core-js's 180 count as one.

/** @type {import('esbuild').Plugin} */
export const lazyPolyfills = {
  name: 'lazy-polyfills',
  setup(build) {
    build.onLoad({ filter: /[\\/]worker[\\/]realm[\\/]polyfills\.js$/ }, async ({ path }) => {
      // With the outer build's options, so that it is as quiet, and names no module by its path.
      const { outputFiles } = await build.esbuild.build({
        ...build.initialOptions,
        entryPoints: [path],
        format: 'esm',
        globalName: undefined,
        banner: {},
        footer: {},
        plugins: [],
        write: false,
      });
      return { contents: outputFiles[0].text };
    });
  },
};
