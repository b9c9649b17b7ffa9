// Every job that the host can ask for, by name.
import { decodeHTML } from 'entities/decode';
import { checkOutputSize, checkTemplateSize } from './limits.js';
import { lint } from './lint.js';
import { openRealm } from './realms.js';
import { review, score } from './score.js';
import { beyondShim } from './shim/list.js';
import { findMutants } from './syntax/mutants.js';

const MARK = '\u{F0000}';

/**
 * What the interpolation between two offsets prints, each time it is rendered.
 * @param {string} template
 * @param {import('./realm/scope.js').Data} data
 * @returns {(start: number, end: number) => string[]}
 */
const printedBy = (template, data) => (start, end) => {
  const marked = [template.slice(0, start), template.slice(start, end), template.slice(end)].join(MARK);
  /** @type {string[]} */
  const pieces = openRealm('render')({ template: marked, data }).html.split(MARK);
  return pieces.filter((_, index) => index % 2).map((piece) => decodeHTML(piece));
};

/** @type {Record<string, (job: any, dom: import('./protocol.js').Dom, report: import('./score.js').Report) => unknown>} */
export const JOBS = {
  score,
  review,
  needs_browser: ({ cases }) => cases.map((/** @type {any} */ variants) => beyondShim(variants) ?? null),
  lint: ({ cases }) => cases.map(lint),
  computed: ({ data }) => openRealm('render')({ template: '', data }).computed,
  mutants: ({ template, data }) => findMutants(template, printedBy(template, data)),
  mcp({ method, params }) {
    for (const argument of Object.values(params?.arguments ?? {})) {
      if (typeof argument === 'string') checkTemplateSize(argument);
    }
    const reply = openRealm('tools')({ method, params });
    checkOutputSize(JSON.stringify(reply));
    return reply;
  },
};
