// CodeMirror as a component. Its text follows `value`, and keeps the caret where it can.
import { autocompletion, closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { html as htmlLanguage } from '@codemirror/lang-html';
import { yaml } from '@codemirror/lang-yaml';
import { bracketMatching, indentOnInput, indentService, syntaxHighlighting } from '@codemirror/language';
import { setDiagnostics } from '@codemirror/lint';
import { Annotation, Transaction } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { html, spelling } from './state.js';

/** @typedef {{line: number, col: number, message: string, severity: string}} Mark */

const fromOutside = Annotation.define();
// The YAML mode indents only under a key that has a value already.
const indentAfterKey = indentService.of((context, at) => (/^\s*\w+:\s*$/.test(context.lineAt(at, -1).text) ? context.lineIndent(at, -1) + context.unit : undefined));

/** @param {string} language */
function extensionsFor(language) {
  if (language === 'text') return [];
  return [
    language === 'html' ? [htmlLanguage({ autoCloseTags: false }), autocompletion({ activateOnTyping: false })] : [yaml(), indentAfterKey],
    lineNumbers(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    syntaxHighlighting(classHighlighter),
    keymap.of([...closeBracketsKeymap, indentWithTab]),
  ];
}

/** Where two texts differ: how much they share at the start, and then at the end. @param {ArrayLike<string>} old @param {ArrayLike<string>} now */
export function sharedEnds(old, now) {
  let [start, end] = [0, 0];
  const most = Math.min(old.length, now.length);
  while (start < most && old[start] === now[start]) start++;
  while (start + end < most && old[old.length - 1 - end] === now[now.length - 1 - end]) end++;
  return [start, end];
}

/** @param {{value: string, label: string, language: string, hint?: string, marks?: Mark[], onChange: (text: string) => void}} props */
export function Editor({ value, label, language, hint = '', marks = [], onChange }) {
  const holder = useRef(/** @type {HTMLElement | null} */ (null));
  const editor = useRef(/** @type {EditorView | null} */ (null));
  const changed = useRef(onChange);
  changed.current = onChange;

  useLayoutEffect(() => {
    const view = new EditorView({
      doc: value,
      parent: /** @type {HTMLElement} */ (holder.current),
      extensions: [
        extensionsFor(language),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        placeholder(hint),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': label, spellcheck: String(language === 'text'), tabindex: '0' }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((one) => one.annotation(fromOutside))) changed.current(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, []);

  useLayoutEffect(() => {
    const old = editor.current?.state.doc.toString() ?? value;
    if (old === value) return;
    const [from, end] = sharedEnds(old, value);
    const changes = { from, to: old.length - end, insert: value.slice(from, value.length - end) };
    editor.current?.dispatch({ changes, annotations: [fromOutside.of(true), Transaction.addToHistory.of(false)] });
  }, [value]);

  useLayoutEffect(() => {
    const view = /** @type {EditorView} */ (editor.current);
    const { doc } = view.state;
    const diagnostics = marks.filter(({ line }) => line >= 1 && line <= doc.lines).map(({ line, col, message, severity }) => {
      const { from, to, text } = doc.line(line);
      const start = Math.min(to, from + Math.max(0, col - 1));
      const length = /^\S*/.exec(text.slice(start - from))?.[0].length ?? 0;
      return { from: start, to: start + length, message, severity: /** @type {'error' | 'warning'} */ (severity === 'error' ? 'error' : 'warning') };
    });
    view.dispatch(setDiagnostics(view.state, diagnostics));
  }, [spelling(marks)]);

  return html`<div class=${`editor ${language}`} ref=${holder}></div>`;
}
