// A running answer, in the shim or in the browser, and the record of what actions did to it.
import { checkOutputSize } from './limits.js';
import { ACTIONS } from './protocol.js';
import { attributeNames } from './syntax/attributes.js';
import { serialize } from './tree/serialize.js';

/** @import { Change, Note, Request } from './protocol.js' */

/** The requests that need no DOM. @type {Record<string, (request: Request, markup: () => string, source: string) => unknown>} */
export const TEXT_READINGS = {
  Markup: (_, markup) => markup(),
  Search: ({ pattern, flags }, markup) => new RegExp(pattern, flags).exec(markup())?.[0] ?? null,
  AttributeNames: (_, __, source) => attributeNames(source),
};

/** A subclass has the methods of a `Page`. Each is told the requests that will follow, so that it can read ahead. */
export class LivePage {
  /** innerHTML after loading and after each action. @type {string[]} */
  dom = [];
  /** What the runtime has reported. @type {Note[]} */
  notes = [];
  /** @type {Change} */
  #last = { snapshot: [] };
  #source;

  /** @param {string} source The answer, as it was written. */
  constructor(source) {
    this.#source = source;
  }

  get #subclass() {
    return /** @type {import('./protocol.js').Page} */ (/** @type {unknown} */ (this));
  }

  /** @param {Request[]} upcoming */
  async start(upcoming = []) {
    this.#record(await this.#subclass.open(upcoming));
  }

  /** An observation's value, or whether an action was done. @param {Request} request @param {Request[]} upcoming @returns {Promise<any>} */
  async ask(request, upcoming = []) {
    const { kind } = request;
    if (kind in TEXT_READINGS) return TEXT_READINGS[kind](request, () => serialize(this.#last.snapshot, false), this.#source);
    if (kind === 'ReadObstacle') return this.#last.obstacle ?? null;
    if (ACTIONS.has(kind)) {
      this.#record(await this.#subclass.act(request, upcoming));
      return !this.#last.obstacle;
    }
    const value = (await this.#subclass.read(request, upcoming)) ?? null;
    if (kind !== 'Select') checkOutputSize(JSON.stringify(value));
    return value;
  }

  /** @param {Change} change */
  #record(change) {
    const html = serialize(change.snapshot, true);
    checkOutputSize(html);
    this.dom.push(html);
    this.#last = change;
  }
}
