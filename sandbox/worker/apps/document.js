// The document that the browser is given for an answer's HTML.
import { parse } from 'parse5';
import { applyEdits } from '../syntax/edits.js';

/** @typedef {import('parse5').DefaultTreeAdapterTypes.Element} ParsedElement */
/** @typedef {(code: string, line: number) => string} Compile */
/** @import { Edit } from '../syntax/edits.js' */

/** A browser ignores these, and Babel's script would run them. */
const FOR_BABEL = ['text/babel', 'text/jsx'];
const RUNS = ['', 'module', 'text/javascript', 'application/javascript', ...FOR_BABEL];

/** @param {ParsedElement} element @param {string} wanted */
const attribute = ({ attrs }, wanted) => (attrs.find(({ name }) => name === wanted)?.value ?? '').trim().toLowerCase();

/** @param {ParsedElement} element @param {string} source @param {Compile} [compile] @returns {Generator<Edit>} */
function* editsOf(element, source, compile) {
  const { startTag, endTag } = element.sourceCodeLocation ?? {};
  if (!startTag) return;
  const afterName = startTag.startOffset + 1 + element.tagName.length;
  // Of two attributes of one name, the first counts.
  const override = (/** @type {string} */ text) => ({ start: afterName, end: afterName, text: ` ${text}` });

  if (element.tagName === 'meta' && attribute(element, 'http-equiv') === 'content-security-policy') yield override('http-equiv=""');
  if (element.tagName !== 'script') return;
  const type = attribute(element, 'type');
  if (type === 'importmap') yield override('type="text/plain"');
  if (!compile || !RUNS.includes(type) || !endTag) return;
  if (FOR_BABEL.includes(type)) yield override('type="module"');
  const [start, end] = [startTag.endOffset, endTag.startOffset];
  yield { start, end, text: compile(source.slice(start, end), startTag.endLine) };
}

/**
 * The answer, with its JSX compiled. Its own import maps and policies are switched off, since they were written for a network.
 * @param {string} source
 * @param {Compile} [compile] Of JSX, if the framework has it.
 */
export function runnable(source, compile) {
  const edits = [];
  const pending = [...parse(source, { sourceCodeLocationInfo: true }).childNodes];
  for (const node of pending) {
    if (!('tagName' in node)) continue;
    edits.push(...editsOf(node, source, compile));
    for (const child of node.childNodes) pending.push(child);
  }
  return applyEdits(source, edits).text;
}
