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
  let keyedRows = new Map();
  /** @type {Block | undefined} */
  let emptyBlock;

  /** @param {Map<unknown, Scope>} wanted Each row's variables, by key. */
  function reconcile(wanted) {
    const old = keyedRows;
    keyedRows = new Map();
    let previous = anchor;
    for (const [key, variables] of wanted) {
      let row = old.get(key);
      if (row) {
        old.delete(key);
        row.update(variables);
        moveBlock(previous, row);
      } else row = insertRow(previous, stamps.row, scope, variables);
      keyedRows.set(key, row);
      previous = row.end;
    }
    old.forEach(removeBlock);
  }

  function removeEmptyBlock() {
    if (emptyBlock) removeBlock(emptyBlock);
    emptyBlock = undefined;
  }

  watch(anchor, () => {
    const rows = loopRows(header, scope, options);
    if (rows.length) removeEmptyBlock();
    const keyed = header.key === undefined ? null : byKey(rows, header.key, scope, options);
    reconcile(keyed ?? new Map());
    if (!rows.length && stamps.empty) emptyBlock ??= insertBlock(anchor, '@empty', stamps.empty(scope));
    if (keyed) return undefined;
    const fragment = document.createDocumentFragment();
    for (const variables of rows) fragment.appendChild(stamps.row(innerScope(scope, variables)));
    return show(anchor, fragment);
  });
  onDispose(anchor, () => {
    reconcile(new Map());
    removeEmptyBlock();
  });
}

/**
 * @param {Scope[]} rows
 * @param {string} source
 * @param {Scope} scope
 * @param {Reporting} options
 * @returns {Map<unknown, Scope> | null} Null when a key repeats.
 */
function byKey(rows, source, scope, options) {
  const keyed = new Map();
  for (const variables of rows) {
    const key = evaluateExpression(source, innerScope(scope, variables), options);
    if (keyed.has(key)) {
      reportDuplicateKey(source, options);
      return null;
    }
    keyed.set(key, variables);
  }
  return keyed;
}

/**
 * A keyed row outlives its variables' values. They read as plain values, with a signal behind each.
 * @param {Node} previous
 * @param {Stamp} stamp
 * @param {Scope} outer
 * @param {Scope} variables
 * @returns {Row}
 */
function insertRow(previous, stamp, outer, variables) {
  const cells = Object.entries(variables).map(([name, value]) => ({ name, cell: signal(value) }));
  const scope = Object.create(outer);
  for (const { name, cell } of cells) Object.defineProperty(scope, name, { get: cell, enumerable: true });
  return {
    ...insertBlock(previous, '@for:item', stamp(scope)),
    update: (next) => cells.forEach(({ name, cell }) => cell.set(() => next[name])),
  };
}

/**
 * @param {Node} previous
 * @param {string} label
 * @param {DocumentFragment} content
 * @returns {Block}
 */
function insertBlock(previous, label, content) {
  const start = content.insertBefore(document.createComment(label), content.firstChild);
  const end = content.appendChild(document.createComment(`${label}:end`));
  insertAfter(previous, content);
  return { start, end };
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
