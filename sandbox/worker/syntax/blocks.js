// Pairs a template's `<template>` tags into blocks, and says which parts of it can ever be shown.
import { attributeOf, scan } from './scan.js';

/** @import {Attribute, Span, Tag} from './scan.js' */
/**
 * @typedef {object} Block
 * @property {Attribute | undefined} directive The one that the renderer applies, if any does.
 * @property {Span} body
 * @property {Block[]} branches The `@else` or `@empty` that follows it, or the cases of a `@switch`.
 * @property {Block | undefined} parent
 * @property {Span} whole With its own tags.
 * @property {boolean} live Whether the renderer ever reaches it.
 */

/** In the renderer's order of priority. */
const LEADING = ['@if', '@for', '@switch', '@feature'];
const FOLLOWER = new Map([
  ['@if', '@else'],
  ['@feature', '@else'],
  ['@for', '@empty'],
]);

/**
 * The blocks that the renderer reaches, and the other start tags and texts that it can show.
 * @param {string} template
 */
export function liveParts(template) {
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Tag[]} */
  const elements = [];
  /** @type {(Span & {parent: Block | undefined})[]} */
  const shown = [];
  /** @type {Block[]} */
  const open = [];
  /** @type {Block | undefined} */
  let previous;
  for (const token of scan(template)) {
    const parent = open.at(-1);
    if (token.kind === 'comment') continue;
    if (token.kind !== 'text' && token.name === 'template') {
      if (token.kind === 'open') {
        open.push(readBlock(token, template.length, parent, previous));
        if (open[open.length - 1].live) blocks.push(open[open.length - 1]);
      }
      previous = token.kind === 'close' || token.selfClosing ? open.pop() : undefined;
      if (previous) previous.body.end = Math.max(previous.body.start, token.start);
      if (previous) previous.whole.end = token.end;
      continue;
    }
    if (token.kind !== 'text') previous = undefined;
    if (token.kind === 'close' || !showsContent(parent)) continue;
    // The server leaves the attributes of these two alone.
    if (token.kind === 'open' && (token.name === 'script' || token.name === 'style')) continue;
    if (token.kind === 'open') elements.push(token);
    shown.push({ start: token.start, end: token.end, parent });
  }
  return { blocks, elements, shown };
}

/** @param {Block | undefined} block */
function showsContent(block) {
  return !block || (block.live && block.directive?.name !== '@switch');
}

/** @param {Tag} tag @param {number} end @param {Block | undefined} parent @param {Block | undefined} previous */
function readBlock(tag, end, parent, previous) {
  const inSwitch = parent?.directive?.name === '@switch';
  const leader = inSwitch ? parent : previous;
  const branchNames = inSwitch ? ['@case', '@default'] : [FOLLOWER.get(previous?.directive?.name ?? '') ?? ''];
  const branch = firstOf(tag, branchNames);
  const directive = branch ?? firstOf(tag, LEADING);
  const live = branch ? leader?.live === true : directive !== undefined && showsContent(parent);
  /** @type {Block} */
  const block = { directive, body: { start: tag.end, end }, whole: { start: tag.start, end }, branches: [], parent, live };
  if (branch) leader?.branches.push(block);
  return block;
}

/** @param {Tag} tag @param {string[]} names */
function firstOf(tag, names) {
  return names.map((name) => attributeOf(tag, name)).find(Boolean);
}
