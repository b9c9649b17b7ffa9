// Compiles JSX, keeping each line where it is. It is a bundle of its own, so that only an app with JSX pays to load it.
import { Parser } from 'acorn';
import jsx from 'acorn-jsx';
import { transform } from 'sucrase';

const StrictParser = Parser.extend(jsx());

/**
 * Sucrase accepts tags that do not match, which Babel refuses. Acorn's other objections, as to a `>` in text, are not Babel's.
 * @param {string} code
 */
function checkTags(code) {
  try {
    StrictParser.parse(code, { ecmaVersion: 'latest', allowImportExportEverywhere: true, allowAwaitOutsideFunction: true });
  } catch (error) {
    if (String(error).includes('closing tag')) throw error;
  }
}

/**
 * @param {string} code
 * @returns {{code: string} | {error: string, line: number}}
 */
export function compile(code) {
  try {
    const compiled = transform(code, {
      transforms: ['jsx'],
      production: true,
      disableESTransforms: true,
      // A global, which app-world.js defines, serves a script that is no module too.
      jsxPragma: '__jsx.element',
      jsxFragmentPragma: '__jsx.Fragment',
    }).code;
    if (compiled !== code) checkTags(code);
    return { code: compiled };
  } catch (error) {
    const { message, loc } = /** @type {Error & {loc?: {line: number}}} */ (error);
    return { error: message.replace(/ \(\d+:\d+\)$/, ''), line: loc?.line ?? 1 };
  }
}
