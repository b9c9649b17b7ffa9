// The runtime of the engine that scores the run.

export const modules = ['@basenative/runtime'];

export const effects = ['effect'];

// An exception that has a code of its own is reported under that code.
const THROWN = /^(?:BN_EXPR_EVALUATION_FAILED|BN_EFFECT_LOOP)$|^(?!BN_)/;

/** @param {any} value */
const kindOf = (value) => (typeof value !== 'function' ? 'value' : 'peek' in value ? 'signal' : 'function');

/** With those that it inherits. No getter is run. @param {any} context @returns {Record<string, string>} */
function namesIn(context) {
  if (context == null || context === Object.prototype) return {};
  const own = Object.entries(Object.getOwnPropertyDescriptors(context)).map(([name, { value }]) => [name, kindOf(value)]);
  return { ...namesIn(Object.getPrototypeOf(context)), ...Object.fromEntries(own) };
}

/**
 * The runtime catches what a binding or a handler throws, and tells only `onDiagnostic`.
 * @type {import('../../worker/apps/app-world.js').Adapt}
 */
export function adapt(runtime, { fail, note, declare }) {
  // Uncaught, it would be counted as a mere Error.
  addEventListener('error', ({ error }) => error?.code === 'BN_EFFECT_LOOP' && fail(error.code, error.message));

  /** @param {Element} root @param {any} context @param {any} [options] */
  function hydrate(root, context, options) {
    declare(namesIn(context));
    return runtime.hydrate(root, context, {
      ...options,
      /** @param {{code: string, message: string, expression?: string}} diagnostic */
      onDiagnostic(diagnostic) {
        const { code, message, expression } = diagnostic;
        if (THROWN.test(code)) fail(code, message);
        else note(code, message, expression);
        options?.onDiagnostic?.(diagnostic);
      },
    });
  }
  return { hydrate };
}
