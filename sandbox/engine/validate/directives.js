// Checks each tag's attributes, and that branches stand where they belong.

import { excerpt } from '../runtime/shared/diagnostics.js';
import { matchLoopHeader } from '../runtime/shared/loop-header.js';
import { ADVICE } from './advice.js';
import { CODES, CONFIDENCE, WARNING } from './codes.js';
import { foreignAttribute } from './foreign.js';

/** @import { Report } from './codes.js' */
/** @import { CheckExpression } from './expressions.js' */
/** @import { Attribute, Tag } from './tags.js' */

/**
 * What a template offers to the tags inside it and after it. An ordinary element offers nothing.
 * @typedef {{conditional?: boolean, loop?: boolean, switch?: boolean, item?: string}} Role
 */

/** The directives that only a template can have. */
const CONTROL_FLOW = ['@if', '@else', '@for', '@empty', '@switch', '@case', '@default', '@feature'];

const TAKES_EXPRESSION = ['@if', '@switch', '@case', '@defer', '@catch'];

/** Follows the nesting by counting tags, whatever their names, as the official validator does. */
export class DirectiveChecker {
  /** @type {Role[]} */
  open = [];
  /** @type {Role | undefined} The element that the last tag completed. */
  predecessor;
  openSwitches = 0;
  /** @type {Map<string, number>} How many open loops bind each name. */
  loopNames = new Map();

  /**
   * @param {CheckExpression} checkExpression
   * @param {Report} report
   */
  constructor(checkExpression, report) {
    this.checkExpression = checkExpression;
    this.report = report;
  }

  /** @param {Tag} tag */
  check(tag) {
    if (tag.closing) {
      this.predecessor = this.open.pop();
      if (this.predecessor) this.count(this.predecessor, -1);
      return;
    }
    /** @type {Role} */
    const role = {};
    for (const attribute of tag.attributes) this.attribute(tag, attribute, role);
    this.predecessor = tag.selfClosing ? role : undefined;
    if (tag.selfClosing) return;
    this.open.push(role);
    this.count(role, 1);
  }

  /**
   * @param {Role} role
   * @param {1 | -1} change Whether it opens or closes.
   */
  count(role, change) {
    if (role.switch) this.openSwitches += change;
    if (role.item === undefined) return;
    const loops = (this.loopNames.get(role.item) ?? 0) + change;
    if (loops) this.loopNames.set(role.item, loops);
    else this.loopNames.delete(role.item);
  }

  /**
   * @param {Tag} tag
   * @param {Attribute} attribute
   * @param {Role} role
   */
  attribute(tag, attribute, role) {
    const { name, value, offset } = attribute;
    const foreign = foreignAttribute(attribute);
    if (foreign) this.report(offset, foreign);
    else if (name[0] === ':') this.checkExpression(value ?? '', offset, this.loopNames);
    else if (name[0] !== '@') return;
    else if (tag.name === 'template') this.directive(attribute, role);
    else if (CONTROL_FLOW.includes(name)) {
      this.report(offset, {
        code: CODES.CONTROL_FLOW_ON_ELEMENT,
        message: `${name} works only on <template>. On ${excerpt(tag.name)} it is taken for an event listener.`,
        suggestion: ADVICE.move(value, name),
      });
    }
  }

  /**
   * @param {Attribute} attribute An `@name` on a template.
   * @param {Role} role
   */
  directive({ name, value, offset }, role) {
    if (!CONTROL_FLOW.includes(name) && !TAKES_EXPRESSION.includes(name)) {
      this.report(offset, {
        code: CODES.UNKNOWN_DIRECTIVE,
        confidence: CONFIDENCE.MEDIUM,
        message: `${excerpt(name)} is not a directive of <template>.`,
        suggestion: `Use one of ${[...CONTROL_FLOW, '@defer', '@catch'].join(', ')}.`,
      });
      return;
    }
    this.placement(name, offset);
    if (name === '@if' || name === '@feature') role.conditional = true;
    if (name === '@switch') role.switch = true;
    if (name === '@for') this.loop(value, offset, role);
    if (TAKES_EXPRESSION.includes(name)) this.checkExpression(value ?? '', offset, this.loopNames);
  }

  /**
   * @param {string} name
   * @param {number} offset
   */
  placement(name, offset) {
    /** @type {(place: string, suggestion: string) => void} */
    const orphan = (place, suggestion) =>
      this.report(offset, { code: CODES.ORPHAN_BRANCH, message: `${name} must ${place}.`, suggestion });
    if (name === '@else' && !this.predecessor?.conditional) {
      orphan('come straight after a template with @if', 'Make it the next sibling of that template.');
    } else if (name === '@empty' && !this.predecessor?.loop) {
      orphan('come straight after a template with @for', 'Make it the next sibling of that template.');
    } else if ((name === '@case' || name === '@default') && !this.openSwitches) {
      orphan('be inside a template with @switch', 'Move it into that template.');
    }
  }

  /**
   * @param {string | null} value
   * @param {number} offset
   * @param {Role} role
   */
  loop(value, offset, role) {
    role.loop = true;
    const code = CODES.MALFORMED_FOR;
    const header = matchLoopHeader(value ?? '');
    if (!header) {
      const message = `${excerpt(value ?? '')} is not of the form "item of items; track item.id".`;
      this.report(offset, { code, message, suggestion: ADVICE.header(value) });
      return;
    }
    role.item = header.item;
    if (header.key === undefined) {
      const message = 'This loop has no track clause, so every change to the list rebuilds all its rows.';
      this.report(offset, { code, severity: WARNING, message, suggestion: ADVICE.for(value) });
    }
    this.checkExpression(header.list, offset, this.loopNames);
    this.count({ item: header.item }, 1);
    this.checkExpression(header.key ?? '', offset, this.loopNames);
    this.count({ item: header.item }, -1);
  }
}
