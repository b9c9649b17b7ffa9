// How the renderer and the client report a fault in a template: by callback, never by throwing.

/**
 * @typedef {object} Diagnostic
 * @property {string} code
 * @property {'error' | 'warn'} [level]
 * @property {string} domain
 * @property {string} message
 * @property {string} [expression]
 *
 * @typedef {object} Reporting
 * @property {(diagnostic: Diagnostic) => void} [onDiagnostic]
 * @property {boolean} [dev] Log what no callback takes.
 */

/** An exception whose `code` becomes the code of a diagnostic. */
export class CodedError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {Reporting} options
 * @param {Diagnostic} diagnostic
 */
export function report(options, diagnostic) {
  if (options.onDiagnostic) options.onDiagnostic(diagnostic);
  else if (options.dev && diagnostic.domain !== 'expression') {
    console[diagnostic.level ?? 'warn'](`[${diagnostic.code}] ${diagnostic.message}`);
  }
}

/**
 * Quotes a piece of a template in a message, on one line and at a bounded length.
 * @param {string} text
 */
export function excerpt(text) {
  const shown = text
    .slice(0, 80)
    .replace(/\s+/g, ' ')
    .replace(/[\ud800-\udbff]$/, '')
    .trim();
  return `\`${shown}${text.length > 80 ? '...' : ''}\``;
}
