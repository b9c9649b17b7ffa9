// Plays a variant's steps on a page: a template's or an app's, for a score or for the workbench.
import { createHash } from 'node:crypto';
import { failureOf } from '../limits.js';
import { ACTIONS } from '../protocol.js';

/** @import { Played, Request } from '../protocol.js' */
/** @import { BrowserPage } from './page.js' */

/** Leaves out what seldom decides a step: white space, and the words for a failure. @param {Request[]} requests @param {unknown[]} answers */
function digestOf(requests, answers) {
  const read = answers.filter((_, at) => requests[at].kind !== 'FindNearest');
  const text = JSON.stringify(read, (_, value) => (typeof value === 'string' ? value.replace(/\s/g, '') : value));
  return createHash('sha256').update(text).digest('base64');
}

/**
 * Only the host can tell whether a reading is right. So the steps go on until an action cannot be done, the page fails,
 * or a `Digest` is not the one that the host wanted.
 * @param {BrowserPage} page
 * @param {Request[][]} steps
 * @param {{pictures?: boolean, afterStep?: (index: number, page: BrowserPage) => unknown}} options
 * @returns {Promise<Played>}
 */
export async function playSteps(page, steps, { pictures = false, afterStep } = {}) {
  /** @type {Played} */
  const played = { answers: [], failure: null, dom: page.dom, pictures: [] };
  const upcoming = steps.flat();
  try {
    for (const [index, requests] of steps.entries()) {
      /** @type {unknown[]} */
      const answers = [];
      for (const request of requests) {
        upcoming.shift();
        answers.push(request.kind === 'Digest' ? digestOf(steps.flat(), played.answers.flat()) : await page.ask(request, upcoming));
      }
      played.answers.push(answers);
      const done = answers.filter((_, at) => ACTIONS.has(requests[at].kind));
      if (pictures) played.pictures.push((!done.length && played.pictures.at(-1)) || (await page.picture()));
      await afterStep?.(index, page);
      if (done.includes(false) || (requests[0]?.kind === 'Digest' && ![null, answers[0]].includes(requests[0].wanted))) break;
    }
  } catch (error) {
    played.failure = failureOf(error);
    // The page may be gone.
    if (pictures) played.pictures.push(await page.picture().catch(() => null));
  }
  return played;
}
