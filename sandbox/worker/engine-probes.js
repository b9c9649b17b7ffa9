// Runs one step of the engine as the recorded vectors did, to measure how far two engines agree.
import { validateTemplate } from '@basenative/validate';
import { Failure } from './limits.js';
import { parseInDiv } from './page/parse.js';
import { play } from './page/play.js';
import { LivePage } from './page/views.js';
import { openRealm } from './realms.js';

/** @typedef {import('./page/snapshot.js').Snapshot} Snapshot */

/** @param {Snapshot[]} nodes @returns {unknown} */
const withSortedAttributes = (nodes) =>
  nodes.map((node) =>
    typeof node === 'string' || 'comment' in node ? node : [node.tag, node.attributes.toSorted(), withSortedAttributes(node.children)],
  );

/** @type {Record<string, (job: any) => unknown>} */
export const PROBES = {
  'probe-validate'({ template, context }) {
    const { valid, diagnostics } = validateTemplate(template, { context });
    return { valid, diagnostics: diagnostics.map(({ code, severity, span }) => ({ code, severity, ...span })) };
  },
  'probe-render'({ template, context, signals }) {
    try {
      const { html, notes } = openRealm('render')({ template, data: { context, state: signals } });
      return { html, error: false, diagnostics: notes.map((/** @type {{code: string}} */ note) => note.code) };
    } catch (thrown) {
      if (!(thrown instanceof Failure)) throw thrown;
      return { error: true };
    }
  },
  'probe-hydrate': (row) => play(row, new LivePage()),
  /** @param {{sources: string[]}} job */
  'probe-trees': ({ sources }) => sources.map((source) => withSortedAttributes(parseInDiv(source))),
};
