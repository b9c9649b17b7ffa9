// What one case may use.

export const CPU_SECONDS = 5;
export const TEMPLATE_BYTES = 256 * 2 ** 10;
export const OUTPUT_BYTES = 4 * 2 ** 20;
/** Chromium's own, beside the worker's. It also lays out and paints. */
export const BROWSER_CPU_SECONDS = 10;
/** Below the sandbox's 512 MiB, so that we can name the cause before the kernel ends us without one. */
export const MEMORY_BYTES = 460 * 2 ** 20;
export const HEAP_MEGABYTES = 256;

/** The template is at fault: the stage under way fails. */
export class Failure extends Error {}

/** We are at fault: the case gets no verdict. */
export class Gap extends Error {}

/** The case or the template is beyond the shim. The message names what is. */
export class NeedsBrowser extends Error {}

/** @param {string} template */
export function checkTemplateSize(template) {
  if (Buffer.byteLength(template) > TEMPLATE_BYTES) throw new Failure('the template is larger than 256 KiB');
}

/** @param {string} output */
export function checkOutputSize(output) {
  if (Buffer.byteLength(output) > OUTPUT_BYTES) throw new Failure('the output is larger than 4 MiB');
}

/** Why the answer fails, if the error is its fault. @param {unknown} error */
export function failureOf(error) {
  if (error instanceof RangeError) return `it is too large or too deeply nested (${error.message})`;
  if (error instanceof Failure) return error.message;
  throw error;
}
