// Modules that tsc cannot see: one made at bundle time, and one that ships no types.
declare module 'happy-dom/lib/window/classes.js' {
  const loaders: Map<string, () => any>;
  export default loaders;
}
declare module 'core-js-pure/*';

// Set at bundle time, from build-options.json.
declare const WITH_BROWSER: boolean;
declare const WITH_PROBES: boolean;
