// A mounted template, in the shim or in the browser, and the record of what actions did to it.
import { checkOutputSize } from './limits.js';
import { ACTIONS } from './protocol.js';
import { serialize } from './tree/serialize.js';

/** @import { Change, Dom, Note, Page, Request } from './protocol.js' */

export class LivePage {
  /** innerHTML after mounting and after each action. @type {string[]} */
  dom = [];
  /** @type {Note[]} */
  notes = [];
  /** @type {Page | undefined} */
  #page;
  /** @type {Change} */
  #last = { snapshot: [], notes: [] };

  /** @param {Dom} dom @param {string} template @param {import('./realm/scope.js').Data} data */
  async mount(dom, template, data) {
    const { page, ...change } = await dom.mount(template, data);
    this.#page = page;
    this.#record(change);
  }

  markup() {
    return serialize(this.#last.snapshot, false);
  }

  /** An observation's value, or whether an action was done. @param {Request} request */
  async ask(request) {
    const page = /** @type {Page} */ (this.#page);
    if (request.kind === 'ReadObstacle') return this.#last.obstacle ?? null;
    if (ACTIONS.has(request.kind)) {
      this.#record(await page.act(request));
      return !this.#last.obstacle;
    }
    const value = await page.read(request);
    if (request.kind !== 'Select') checkOutputSize(JSON.stringify(value));
    return value;
  }

  /** @param {Change} change */
  #record(change) {
    const html = serialize(change.snapshot, true);
    checkOutputSize(html);
    this.dom.push(html);
    this.notes.push(...change.notes);
    this.#last = change;
  }
}
