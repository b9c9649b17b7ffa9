// Parses an expression into a syntax tree.
//
// A run of operators, members or calls is a list and not a nest, so that only brackets and `?:` deepen
// the tree. Their depth is capped, and so no walk over a tree can overflow the stack.

import { CodedError, excerpt } from './diagnostics.js';
import { tokenize } from './tokens.js';

/**
 * @typedef {{type: 'literal', value: unknown}} Literal
 * @typedef {{type: 'name', name: string}} Name
 * @typedef {{type: 'array', items: Expression[]}} ArrayLiteral
 * @typedef {{type: 'object', entries: {key: string, value: Expression}[]}} ObjectLiteral
 * @typedef {{type: 'chain', head: Expression, steps: ({key: Expression} | {args: Expression[]})[]}} Chain
 * @typedef {{type: 'unary', operators: string[], operand: Expression}} Unary Operators innermost first.
 * @typedef {{type: 'binary', first: Expression, rest: {operator: string, operand: Expression}[]}} Binary
 * @typedef {{type: 'choice', test: Expression, yes: Expression, no: Expression}} Choice
 * @typedef {Literal | Name | ArrayLiteral | ObjectLiteral | Chain | Unary | Binary | Choice} Expression
 */

const MAX_DEPTH = 256;

const PRECEDENCE = new Map(
  ['||', '&&', '=== !== == !=', '< <= > >=', '+ -', '* / %'].flatMap((operators, level) =>
    operators.split(' ').map((operator) => [operator, level]),
  ),
);

const KEYWORDS = new Map(Object.entries({ true: true, false: false, null: null, undefined }));

/**
 * @param {string} source
 * @returns {{statements: Expression[], error?: undefined} | {statements?: undefined, error: CodedError}}
 */
export function parse(source) {
  try {
    return { statements: new Parser(source).program() };
  } catch (error) {
    if (error instanceof CodedError) return { error };
    throw error;
  }
}

class Parser {
  /** @param {string} source */
  constructor(source) {
    this.tokens = tokenize(source);
    this.at = 0;
    this.depth = 0;
  }

  /** The next token if it is a symbol, else the empty string. */
  get symbol() {
    const { kind, text } = this.tokens[this.at];
    return kind === 'symbol' ? text : '';
  }

  /** @param {string} symbol */
  accept(symbol) {
    if (this.symbol !== symbol) return false;
    this.at++;
    return true;
  }

  /** @param {string} symbol */
  expect(symbol) {
    if (!this.accept(symbol)) throw this.unexpected(excerpt(symbol));
  }

  /** @param {string} wanted */
  unexpected(wanted, code = 'BN_EXPR_UNEXPECTED_TOKEN') {
    const { kind, text } = this.tokens[this.at];
    return new CodedError(code, `expected ${wanted} but found ${kind === 'end' ? 'the end' : excerpt(text)}`);
  }

  program() {
    const statements = [];
    while (this.tokens[this.at].kind !== 'end') {
      if (!this.accept(';')) statements.push(this.expression());
    }
    return statements;
  }

  /** @returns {Expression} */
  expression() {
    if (++this.depth > MAX_DEPTH) {
      throw new CodedError('BN_EXPR_UNEXPECTED_TOKEN', `it is nested more than ${MAX_DEPTH} levels deep`);
    }
    let node = this.binary(0);
    if (this.accept('?')) {
      const yes = this.expression();
      this.expect(':');
      node = { type: 'choice', test: node, yes, no: this.expression() };
    }
    this.depth--;
    return node;
  }

  /**
   * Each operand takes every tighter operator with it, so what is left applies from left to right.
   * @param {number} loosest
   * @returns {Expression}
   */
  binary(loosest) {
    const first = this.unary();
    const rest = [];
    for (;;) {
      const operator = this.symbol;
      const level = PRECEDENCE.get(operator) ?? -1;
      if (level < loosest) return rest.length ? { type: 'binary', first, rest } : first;
      this.at++;
      rest.push({ operator, operand: this.binary(level + 1) });
    }
  }

  /** @returns {Expression} */
  unary() {
    const operators = [];
    while (this.symbol === '!' || this.symbol === '+' || this.symbol === '-') {
      operators.push(this.tokens[this.at++].text);
    }
    const operand = this.chain();
    return operators.length ? { type: 'unary', operators: operators.reverse(), operand } : operand;
  }

  /** @returns {Expression} */
  chain() {
    const head = this.atom();
    // Continuing a parenthesised chain keeps the receiver of `(a.b)()`.
    /** @type {Chain} */
    const chain = head.type === 'chain' ? head : { type: 'chain', head, steps: [] };
    for (;;) {
      if (this.accept('.')) {
        if (this.tokens[this.at].kind !== 'name') throw this.unexpected('a property name');
        chain.steps.push({ key: { type: 'literal', value: this.tokens[this.at++].text } });
      } else if (this.accept('[')) {
        chain.steps.push({ key: this.expression() });
        this.expect(']');
      } else if (this.accept('(')) {
        chain.steps.push({ args: this.list(')', this.expression) });
      } else return chain.steps.length ? chain : head;
    }
  }

  /** @returns {Expression} */
  atom() {
    if (this.accept('[')) return { type: 'array', items: this.list(']', this.expression) };
    if (this.accept('{')) return { type: 'object', entries: this.list('}', this.entry) };
    if (this.accept('(')) {
      const inner = this.expression();
      this.expect(')');
      return inner;
    }
    const { kind, text } = this.tokens[this.at];
    if (kind === 'symbol' || kind === 'end') throw this.unexpected('a value');
    this.at++;
    if (kind !== 'name') return { type: 'literal', value: kind === 'number' ? Number(text) : text };
    return KEYWORDS.has(text) ? { type: 'literal', value: KEYWORDS.get(text) } : { type: 'name', name: text };
  }

  /** @returns {ObjectLiteral['entries'][number]} */
  entry() {
    const { kind, text: key } = this.tokens[this.at];
    if (kind === 'symbol' || kind === 'end') throw this.unexpected('an object key', 'BN_EXPR_INVALID_OBJECT_KEY');
    this.at++;
    return { key, value: this.accept(':') ? this.expression() : { type: 'name', name: key } };
  }

  /**
   * @template T
   * @param {string} closer
   * @param {(this: Parser) => T} item
   * @returns {T[]}
   */
  list(closer, item) {
    if (this.accept(closer)) return [];
    const items = [];
    do items.push(item.call(this));
    while (this.accept(','));
    this.expect(closer);
    return items;
  }
}
