// Keeps the rows of a `@for` in step with its list.

import { loopRows, reportDuplicateKey } from '../shared/control-flow.js';
import { evaluateExpression, innerScope } from '../shared/expression.js';
import { signal } from '../signals.js';
import { discard, insertAfter, onDispose, show, watch } from './ownership.js';

/** @import { Reporting } from '../shared/diagnostics.js' */
/** @import { Scope } from '../shared/expression.js' */
/** @import { LoopHeader } from '../shared/loop-header.js' */

/**
 * @typedef {(scope: Scope) => DocumentFragment} Stamp Makes a live copy of a template's content.
 * @typedef {{start: Comment, end: Comment}} Block
 * @typedef {Block & {update: (variables: Scope) => void}} Row
 */

/**
 * @param {Comment} anchor
 * @param {LoopHeader} header
 * @param {{row: Stamp, empty?: Stamp}} stamps
 * @param {Scope} scope
 * @param {Reporting} options
 */
export function bindLoop(anchor, header, stamps, scope, options) {
  /** @type {Map<unknown, Row>} */
  let shown = new Map();

  /**
   * Updates the rows that survive, and makes the new ones outside the page.
   * @param {Scope[]} rows
   * @param {string} track
   * @returns {Map<unknown, Row> | null} Null as soon as a key repeats.
   */
  function byKey(rows, track) {
    const keyed = new Map();
    for (const variables of rows) {
      const key = evaluateExpression(track, innerScope(scope, variables), options);
      if (keyed.has(key)) {
        reportDuplicateKey(track, options);
        return null;
      }
      const survivor = shown.get(key);
      survivor?.update(variables);
      keyed.set(key, survivor ?? makeRow(stamps.row, scope, variables));
    }
    return keyed;
  }

  /** @param {Map<unknown, Row>} wanted */
  function arrange(wanted) {
    let previous = anchor;
    for (const row of wanted.values()) {
      moveBlock(previous, row);
      previous = row.end;
    }
    for (const [key, row] of shown) if (!wanted.has(key)) removeBlock(row);
    shown = wanted;
  }

  watch(anchor, () => {
    const rows = loopRows(header, scope, options);
    const keyed = header.key === undefined ? null : byKey(rows, header.key);
    arrange(keyed ?? new Map());
    if (!rows.length && stamps.empty) {
      const empty = makeBlock('@empty', stamps.empty(scope));
      moveBlock(anchor, empty);
      return () => removeBlock(empty);
    }
    if (keyed) return undefined;
    const fragment = document.createDocumentFragment();
    for (const variables of rows) fragment.appendChild(stamps.row(innerScope(scope, variables)));
    return show(anchor, fragment);
  });
  onDispose(anchor, () => arrange(new Map()));
}

/**
 * A keyed row outlives its variables' values. They read as plain values, with a signal behind each.
 * @param {Stamp} stamp
 * @param {Scope} outer
 * @param {Scope} variables
 * @returns {Row}
 */
function makeRow(stamp, outer, variables) {
  const cells = Object.entries(variables).map(([name, value]) => ({ name, cell: signal(value) }));
  const scope = Object.create(outer);
  for (const { name, cell } of cells) Object.defineProperty(scope, name, { get: cell, enumerable: true });
  return {
    ...makeBlock('@for:item', stamp(scope)),
    update: (next) => cells.forEach(({ name, cell }) => cell.set(() => next[name])),
  };
}

/**
 * @param {string} label
 * @param {DocumentFragment} content
 * @returns {Block}
 */
function makeBlock(label, content) {
  return {
    start: content.insertBefore(document.createComment(label), content.firstChild),
    end: content.appendChild(document.createComment(`${label}:end`)),
  };
}

/**
 * @param {Node} previous
 * @param {Block} block
 */
function moveBlock(previous, block) {
  if (previous.nextSibling === block.start) return;
  const fragment = document.createDocumentFragment();
  eachNode(block, (node) => fragment.appendChild(node));
  insertAfter(previous, fragment);
}

/**
 * This keeps a bug of the official runtime. Discarding a nested directive's anchor also detaches its content,
 * where the walk was about to go. The walk ends there, and the rest of the block stays in the page.
 * @param {Block} block
 */
function removeBlock(block) {
  eachNode(block, discard);
}

/**
 * @param {Block} block
 * @param {(node: Node) => void} take May detach the node.
 */
function eachNode({ start, end }, take) {
  /** @type {Node | null} */
  let node = start;
  while (node) {
    /** @type {Node | null} */
    const next = node === end ? null : node.nextSibling;
    take(node);
    node = next;
  }
}
