// Modules that tsc cannot see: one made at bundle time, and one that ships no types.
declare module 'happy-dom/lib/window/classes.js' {
  const loaders: Map<string, () => any>;
  export default loaders;
}
declare module 'core-js-pure/*';
