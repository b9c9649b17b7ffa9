// Each realm makes a function for every module in its bundle, used or not. Bundled first, core-js's 180 count as one.

/** @type {import('esbuild').Plugin} */
export const lazyPolyfills = {
  name: 'lazy-polyfills',
  setup(build) {
    build.onLoad({ filter: /[\\/]worker[\\/]realm[\\/]polyfills\.js$/ }, async ({ path }) => {
      const { outputFiles } = await build.esbuild.build({ entryPoints: [path], bundle: true, format: 'esm', platform: 'neutral', tsconfigRaw: {}, write: false });
      return { contents: outputFiles[0].text };
    });
  },
};
