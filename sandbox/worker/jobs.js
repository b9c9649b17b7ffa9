// Every job that the host can ask for, by name.
import { checkOutputSize, checkTemplateSize } from './limits.js';
import { lint } from './lint.js';
import { openRealm } from './realms.js';
import { review, score } from './score.js';
import { beyondShim } from './shim/list.js';
import { COPY_JOBS } from './syntax/copies.js';

/** @type {Record<string, (job: any, dom: import('./protocol.js').Dom, report: import('./score.js').Report) => unknown>} */
export const JOBS = {
  score,
  review,
  needs_browser: ({ cases }) => cases.map((/** @type {any} */ variants) => beyondShim(variants) ?? null),
  lint: ({ cases }) => cases.map(lint),
  computed: ({ data }) => openRealm('render')({ template: '', data }).computed,
  ...COPY_JOBS,
  mcp({ method, params }) {
    for (const argument of Object.values(params?.arguments ?? {})) {
      if (typeof argument === 'string') checkTemplateSize(argument);
    }
    const reply = openRealm('tools')({ method, params });
    checkOutputSize(JSON.stringify(reply));
    return reply;
  },
};
