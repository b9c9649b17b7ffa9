// Rewrites a reference answer in ways that no user would notice. A case that fails one of them fails right answers.
import { liveParts } from './blocks.js';
import { applyEdits } from './edits.js';
import { textOf } from './expressions.js';
import { attributeOf, scan } from './scan.js';
import { words } from '../words.js';

/** @import {Block} from './blocks.js' */
/** @import {Edit} from './edits.js' */
/** @import {Tag} from './scan.js' */
/** @typedef {{open: Tag, close?: Tag, parent?: Element}} Element */

const VOID = words('area base br col embed hr img input link meta source track wbr');
const NOT_CONTENT = words('html head body title meta link base script style template');
/** White space at the edges of these is not shown. */
const BLOCKS = words(`article aside blockquote dd details dialog div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6
  header legend li main nav ol p section summary table tbody td tfoot th thead tr ul`);
const CONTROLS = words('input select textarea output progress meter');
/** These take no `<span>` as a child. */
const STRICT_PARENT = /^(?:table|tbody|thead|tfoot|tr|select|optgroup|option|textarea)$/;
/** Hiding these is not the same as removing them: they keep a value, take the focus or own an id. */
const KEEPS_STATE = /<(?:input|textarea|select|option|dialog|details)\b|\s(?:autofocus|:?id|:?hidden)\b/i;

/** @param {number} offset @param {string} text @returns {Edit} */
const insert = (offset, text) => ({ start: offset, end: offset, text });
/** @param {Tag} tag @param {string} attribute */
const withAttribute = (tag, attribute) => insert(tag.start + 1 + tag.name.length, ` ${attribute}`);

/** @param {string} source @returns {Element[]} */
function elementsOf(source) {
  /** @type {Element[]} */
  const elements = [];
  /** @type {Element | undefined} */
  let parent;
  for (const tag of scan(source)) {
    if (tag.kind === 'open') {
      elements.push({ open: tag, parent });
      if (!VOID.has(tag.name) && !tag.selfClosing) parent = elements.at(-1);
    } else if (tag.kind === 'close' && parent?.open.name === tag.name) {
      parent.close = tag;
      parent = parent.parent;
    }
  }
  return elements;
}

/** @param {string} source @param {boolean} isApp @returns {Edit[]} */
function wrap(source, isApp) {
  if (!isApp) return [insert(0, '<div>'), insert(source.length, '</div>')];
  const root = elementsOf(source).find(({ open }) => !NOT_CONTENT.has(open.name));
  return root?.close && /^(?:div|main|section)$/.test(root.open.name) ? [insert(root.open.end, '<div>'), insert(root.close.start, '</div>')] : [];
}

/** @param {string} source @returns {Edit[]} */
function addAClass(source) {
  return elementsOf(source).flatMap(({ open }) => {
    const own = attributeOf(open, 'class');
    if (NOT_CONTENT.has(open.name) || (own && !own.quoted)) return [];
    return own ? insert(own.valueStart, 'extra ') : withAttribute(open, 'class="extra"');
  });
}

/** Puts other white space on both sides of each block's tags. @param {string} source @param {string} space @returns {Edit[]} */
function indent(source, space) {
  if (/<pre\b|white-space|contenteditable|display\s*:\s*inline/i.test(source)) return [];
  const tokens = scan(source);
  const isBlock = (/** @type {number} */ index) => BLOCKS.has(/** @type {Tag | undefined} */ (tokens[index])?.name ?? '');
  return tokens.flatMap((token, index) => {
    if (token.kind !== 'text') return isBlock(index) && tokens[index + 1] && tokens[index + 1].kind !== 'text' ? [insert(token.end, space)] : [];
    const text = textOf(source, token);
    const start = isBlock(index - 1) ? text.trimStart() : text;
    const kept = isBlock(index + 1) ? start.trimEnd() : start;
    const [before, after] = [isBlock(index - 1), isBlock(index + 1) && (kept || !isBlock(index - 1))].map((pads) => (pads ? space : ''));
    return [{ start: token.start, end: token.end, text: before + kept + after }];
  });
}

/** What 'indent it less' makes of an answer. @param {string} source */
export const denser = (source) => applyEdits(source, indent(source, '')).text;

/** @param {string} source @returns {Edit[]} */
function tieLabels(source) {
  const elements = elementsOf(source);
  return elements.flatMap(({ open: control, close, parent: label }, index) => {
    if (!CONTROLS.has(control.name) || label?.open.name !== 'label' || !label.close || attributeOf(label.open, 'for')) return [];
    let loops = 0;
    for (let outer = label.parent; outer; outer = outer.parent) loops += Number(Boolean(attributeOf(outer.open, '@for')));
    if (loops > 1 || attributeOf(control, ':id')) return [];
    const own = attributeOf(control, 'id')?.value;
    const id = own ?? `field-${index}${loops ? '-{{ $index }}' : ''}`;
    const whole = { start: control.start, end: (close ?? control).end };
    const moved = textOf(source, whole).replace(/^<\w+/, (start) => (own ? start : `${start} id="${id}"`));
    const comesFirst = !source.slice(label.open.end, control.start).trim();
    return [insert(comesFirst ? label.open.start : label.close.end, moved), withAttribute(label.open, `for="${id}"`), { ...whole, text: '' }];
  });
}

/** @param {string} source @returns {Edit[]} */
function hideBranches(source) {
  if (/\bdisplay\s*:/.test(source)) return [];
  const elements = elementsOf(source);

  /** @param {Block} block @param {string} hidden @returns {Edit[] | undefined} */
  function hide({ whole, body }, hidden) {
    const own = elements.find(({ open }) => open.start === whole.start);
    const children = elements.filter(({ parent }) => parent === own);
    const outside = applyEdits(source.slice(0, body.end), children.map(({ open, close }) => ({ start: open.start, end: (close ?? open).end, text: '' })));
    /** @param {string} open @param {string} close */
    const tags = (open, close) => [{ start: whole.start, end: body.start, text: open }, { start: body.end, end: whole.end, text: close }];
    if (KEEPS_STATE.test(textOf(source, body))) return undefined;
    if (!outside.text.slice(body.start).trim() && children.every(({ open }) => open.name !== 'template')) {
      return [...tags('', ''), ...children.map(({ open }) => withAttribute(open, hidden))];
    }
    let holder = own?.parent;
    while (holder?.open.name === 'template') holder = holder.parent;
    return STRICT_PARENT.test(holder?.open.name ?? '') ? undefined : tags(`<span ${hidden}>`, '</span>');
  }

  return liveParts(source).blocks.flatMap((block) => {
    const { directive, branches: [otherwise] } = block;
    if (directive?.name !== '@if' || !directive.value || /&\w+;|"/.test(directive.value)) return [];
    const yes = hide(block, `:hidden="!(${directive.value})"`);
    const no = otherwise ? hide(otherwise, `:hidden="!!(${directive.value})"`) : [];
    return yes && no ? [...yes, ...no] : [];
  });
}

/** @type {Record<string, (source: string, isApp: boolean) => Edit[]>} */
const REWRITES = {
  'hide a branch instead of removing it': hideBranches,
  'tie each label by `for`': tieLabels,
  'add a class to each element': addAClass,
  'wrap it in a <div>': wrap,
  'indent it more': (source) => indent(source, '\n    '),
  'indent it less': (source) => indent(source, ''),
};

/**
 * Each rewrite that changes the answer, in two groups. A group's `all` has its rewrites at once, so that one run clears them.
 * @param {string} source @param {boolean} isApp @param {boolean} [passesDenser] Whether that is known already.
 */
export function rewritesOf(source, isApp, passesDenser) {
  const rewritten = (/** @type {string} */ text, /** @type {string} */ change) => applyEdits(text, REWRITES[change](text, isApp)).text;
  const changes = Object.keys(REWRITES).filter((change) => rewritten(source, change) !== source);
  const isLess = (/** @type {string} */ change) => change === 'indent it less';
  return [changes.filter((change) => !isLess(change)), passesDenser ? [] : changes.filter(isLess)]
    .filter((group) => group.length)
    .map((group) => ({ all: group.reduce(rewritten, source), each: group.map((change) => ({ change, template: rewritten(source, change) })) }));
}
