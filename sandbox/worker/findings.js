// What scoring has found of one answer.

/** @typedef {(progress: object) => void} Report */

export const MAX_DIAGNOSTICS = 200;

/** What has been found so far. Each stage is reported as it starts, since a limit can end the process in it. */
export class Findings {
  stage = 'validate';
  /** Which variant is under way. */
  variant = 0;
  /** @type {string | null} */
  failure = null;
  /** @type {string[]} */
  drift = [];
  /** @type {any[]} */
  idioms = [];
  /** @type {any[]} */
  diagnostics = [];
  /** @type {{stage: string, code: string, message: string, expression?: string}[]} */
  notes = [];
  /** @type {string | null} */
  html = null;
  /** @type {string[]} */
  dom = [];
  /** For each variant, the answers to its requests. @type {unknown[][]} */
  answers = [];
  /** For each variant, how its steps went, or null if it has none. @type {(import('./protocol.js').Played | null)[]} */
  played = [];
  /** @type {object[]} */
  causes = [];
  judged_by = 'shim';
  /** @type {string | null} */
  screenshot = null;
  #report;

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
  }

  /** @param {string} stage */
  enter(stage) {
    this.stage = stage;
    const { variant, drift, idioms, diagnostics, judged_by } = this;
    this.#report({ stage, variant, drift, idioms, diagnostics, judged_by });
  }

  /** From here on, a limit may be the DOM's doing. */
  openPage() {
    this.#report({ page_opened: true });
  }

  /** @param {string} stage @param {import('./realm/scope.js').Note[]} notes */
  note(stage, notes) {
    for (const { code, message, expression } of notes) {
      const known = this.notes.some((note) => note.stage === stage && note.code === code && note.message === message);
      if (!known && this.notes.length < MAX_DIAGNOSTICS) this.notes.push({ stage, code, message, expression });
    }
  }
}
