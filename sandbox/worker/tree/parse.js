// Reads HTML as a browser does.
import { defaultTreeAdapter, html, parse, parseFragment } from 'parse5';

/** @typedef {import('parse5').DefaultTreeAdapterTypes.ChildNode} ParsedNode */
/** @typedef {import('./snapshot.js').Snapshot} Snapshot */

const DIV = defaultTreeAdapter.createElement('div', html.NS.HTML, []);
export const WHOLE_DOCUMENT = /^(?:\s|<![^>]*>)*<(?:html|head|body)[\s>]/i;
// Only these can start a comment or a template.
const MAY_HIDE = /<[!?]|<\/[^a-z]|<template/i;

/** Where a start tag breaks its lines says nothing about the answer. @param {string} tag */
const onOneLine = (tag) =>
  tag.replace(/=\s*(?:"[^"]*"|'[^']*')|(\s+)(>$)?/g, (all, space, end) => (space?.includes('\n') ? (end ?? ' ') : all));

/** @param {ParsedNode[]} nodes @returns {Snapshot[]} */
function toSnapshot(nodes) {
  return nodes.map((node) => {
    if ('value' in node) return node.value;
    if (!('tagName' in node)) return { comment: 'data' in node ? node.data : '' };
    return {
      tag: node.tagName,
      namespace: node.namespaceURI,
      attributes: node.attrs.map(({ prefix, name, value }) => [prefix ? `${prefix}:${name}` : name, value]),
      children: toSnapshot(('content' in node ? node.content : node).childNodes),
    };
  });
}

/**
 * The tree that assigning `source` to a div's innerHTML gives.
 * @param {string} source
 */
export const parseInDiv = (source) => toSnapshot(parseFragment(DIV, source, {}).childNodes);

/**
 * The tree of rendered HTML, which may be meant for anywhere in a page: bare table rows are kept, and so are
 * `<html>`, `<head>` and `<body>`.
 * @param {string} source
 */
export const parseRendered = (source) => toSnapshot((WHOLE_DOCUMENT.test(source) ? parse(source) : parseFragment(source)).childNodes);

/**
 * Rendered HTML without its comments and the content of its templates, and with each start tag on one line. The rest stays exactly as written.
 * @param {string} source
 */
export function withoutHidden(source) {
  if (!MAY_HIDE.test(source) && !source.includes('\n')) return source;
  /** Each with what goes in its place. @type {[number, number, string?][]} */
  const cuts = [];
  const pending = [...parseFragment(source, { sourceCodeLocationInfo: true }).childNodes];
  for (const node of pending) {
    const tag = 'tagName' in node && node.sourceCodeLocation?.startTag;
    if (tag && tag.endLine > tag.startLine) cuts.push([tag.startOffset, tag.endOffset, onOneLine(source.slice(tag.startOffset, tag.endOffset))]);
    if (node.nodeName === '#comment' && node.sourceCodeLocation) {
      cuts.push([node.sourceCodeLocation.startOffset, node.sourceCodeLocation.endOffset]);
    } else if ('content' in node && node.sourceCodeLocation?.startTag) {
      cuts.push([node.sourceCodeLocation.startTag.endOffset, node.sourceCodeLocation.endTag?.startOffset ?? source.length]);
    } else if ('childNodes' in node) for (const child of node.childNodes) pending.push(child);
  }
  let visible = '';
  let position = 0;
  for (const [start, end, replacement = ''] of cuts.sort(([a], [b]) => a - b)) {
    if (start >= position) visible += source.slice(position, start) + replacement;
    position = Math.max(position, end);
  }
  return visible + source.slice(position);
}
