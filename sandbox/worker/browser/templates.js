// A template, as a site for a page to load.
import { createHash } from 'node:crypto';
import { harmlessHandlers } from '../inline-handlers.js';
import { makersSource, readBundle, readReply } from '../realms.js';

/** @import { Note, Request } from '../protocol.js' */
/** @import { BrowserPage, Site } from './page.js' */

/** Our code, and the case's, keep the real ones when the window's are replaced by tripwires. @param {string} expression */
const withRealBuiltIns = (expression) => `((Object, Reflect) => ${expression})(Object, Reflect)`;
const SCRIPT = withRealBuiltIns(readBundle('template-world.js'));

/** @param {BrowserPage} page @param {Request} message @param {string} [makers] */
const tell = async (page, message, makers) => readReply(await page.tell(JSON.stringify(message), makers));

/** @param {string} template @param {import('../realm/scope.js').Data} data @returns {Site & {notes: Note[]}} */
export function templateSite(template, data) {
  const allowed = harmlessHandlers(template).map((code) => `'sha256-${createHash('sha256').update(code).digest('base64')}'`);
  /** @type {Note[]} */
  const notes = [];
  /** What the page has said each time that it came to rest. @type {string[]} */
  const replies = [];
  let hasActed = false;
  return {
    notes,
    source: template,
    policy: allowed.length ? `script-src-attr 'unsafe-hashes' ${allowed.join(' ')}` : '',
    script: SCRIPT,
    start: (page) => tell(page, { kind: 'Mount', template, data }, withRealBuiltIns(makersSource(data.functions))),
    beforeAction: () => (hasActed = true),
    ask: (request, page) => (request.kind === 'CountIdleCalls' && !hasActed ? 0 : tell(page, request)),
    onMessage: (reply) => replies.push(reply),
    check: () => notes.push(...replies.splice(0).flatMap(readReply)),
  };
}
