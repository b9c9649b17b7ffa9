// The bundled stand-in for @basenative/runtime.

export { hydrate } from './client/hydrate.js';
export { registerDirective, unregisterDirective } from './shared/registry.js';
export { raw } from './shared/values.js';
export { batch, computed, effect, signal } from './signals.js';
