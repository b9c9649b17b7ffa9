// An answer's HTML: where its scripts are, and the document that the browser is given.
import { parse } from 'parse5';

/**
 * @typedef {object} Script
 * @property {string} type In lower case, or "" if it has none.
 * @property {number} start Of its start tag.
 * @property {number} codeStart
 * @property {number} codeEnd
 * @property {number} line On which its code starts.
 */

/** @typedef {(code: string, line: number) => string} Compile */

/** A browser ignores these, and Babel's script would run them. */
const FOR_BABEL = ['text/babel', 'text/jsx'];
const RUNS = ['', 'module', 'text/javascript', 'application/javascript', ...FOR_BABEL];

/** In the order of the source. @param {string} source @returns {Script[]} */
function scriptsOf(source) {
  const scripts = [];
  const pending = [...parse(source, { sourceCodeLocationInfo: true }).childNodes];
  for (const node of pending) {
    if (!('tagName' in node)) continue;
    const place = node.sourceCodeLocation;
    if (node.tagName === 'script' && place?.startTag) {
      scripts.push({
        type: (node.attrs.find(({ name }) => name === 'type')?.value ?? '').trim().toLowerCase(),
        start: place.startOffset,
        codeStart: place.startTag.endOffset,
        codeEnd: place.endTag?.startOffset ?? source.length,
        line: place.startTag.endLine,
      });
    } else for (const child of node.childNodes) pending.push(child);
  }
  return scripts.sort((a, b) => a.start - b.start);
}

/** Of two attributes of one name, the first counts. @param {string} tag @param {string} type */
const retyped = (tag, type) => `<script type="${type}"${tag.slice('<script'.length)}`;

/**
 * The answer as the browser gets it, line for line. Its own import maps are switched off, since they point to a network.
 * @param {string} source
 * @param {Compile} [compile] Of JSX, if the framework has it.
 */
export function runnable(source, compile) {
  let result = '';
  let position = 0;
  for (const { type, start, codeStart, codeEnd, line } of scriptsOf(source)) {
    const [tag, code] = [source.slice(start, codeStart), source.slice(codeStart, codeEnd)];
    const newType = type === 'importmap' ? 'text/plain' : compile && FOR_BABEL.includes(type) && 'module';
    result += source.slice(position, start) + (newType ? retyped(tag, newType) : tag);
    result += compile && RUNS.includes(type) ? compile(code, line) : code;
    position = codeEnd;
  }
  return result + source.slice(position);
}
