// Lays out one answer, or two side by side. A template is only ever shown as text.
import { SYMBOLS, isFailure, nameOf, run, toneOf, verdictOf } from './data.js';
import { differences } from './difference.js';
import { badge, element } from './dom.js';

/**
 * @typedef {import('./data.js').Answer} Answer
 * @typedef {import('./difference.js').Span} Span
 * @typedef {import('./dom.js').Child} Child
 */

export const LETTERS = ['A', 'B'];
const LONGEST_UNFOLDED = 900;
/** @type {Record<string, string>} */
const STOPS = {
  length: 'cut off at the token limit',
  context: 'too long for the model',
  refusal: 'refused',
  malformed_call: 'a broken tool call',
  repetition: 'stopped for repeating itself',
  reasoning_only: 'reasoning, but no answer',
};

/** A titled text. A long one is folded. @param {string} title @param {string} words */
function labelled(title, words) {
  if (words.length <= LONGEST_UNFOLDED)
    return element('div', {}, element('p', { class: 'caption' }, title), element('pre', {}, words));
  const summary = element('summary', { class: 'caption' }, `${title} (a long text)`);
  return element('details', { 'data-title': title }, summary, element('pre', {}, words));
}

/** @param {import('./data.js').Check} check @param {Answer} answer */
function evidence([, , , expected, found], { text }) {
  /** @type {(title: string, words: string) => Child[]} */
  const entry = (title, words) => (words ? [element('dt', {}, title), element('dd', {}, words)] : []);
  return element('dl', { class: 'evidence' }, entry('Expected', text(expected)), entry('Found', text(found)));
}

/** @param {Answer} answer @param {number} variant */
function variantView({ text, variants }, variant) {
  const data = variant < variants.length ? text(variants[variant]) : '';
  return labelled(
    `Hidden variant ${variant}: the template was run again, with data that the model never saw`,
    data || 'The same data.',
  );
}

/** @param {Answer} answer */
function verdictView(answer) {
  const { mark, text, score } = answer;
  const tone = toneOf(mark);
  const failed = score?.checks.find(([passed]) => !passed);
  const otherwise = score
    ? 'Every check held.'
    : 'This answer never came or could not be scored, so it is left out of the rates.';
  const doubt = 'A reply may have been lost, so the strict figures count this sample as a failure.';
  return [
    element(
      'div',
      { class: `outcome ${tone}` },
      element('strong', {}, `${SYMBOLS[tone]} ${verdictOf(mark)}`),
      mark.drift.map((framework) => badge(`drift: ${framework}`, 'warm')),
      element('p', {}, isFailure(mark) ? run.stages[mark.outcome] : otherwise),
      failed ? evidence(failed, answer) : text(answer.reason) && element('p', { class: 'reason' }, text(answer.reason)),
      failed && failed[1] !== null && variantView(answer, failed[1]),
      mark.doubtful && element('p', { class: 'reason' }, `${doubt}\n${text(answer.doubts)}`.trim()),
    ),
  ];
}

/** The lines of a template, numbered, with its drift and what differs marked.
 * @param {string} template @param {import('./data.js').Score} score @param {Span[]} differing */
function listing(template, { idioms, faultyLines }, differing) {
  const [DIFFERS, DRIFTS] = [1, 2];
  const flags = new Uint8Array(template.length);
  for (const [start, end] of differing) flags.fill(DIFFERS, start, end);
  let offset = 0;
  const lines = template.split('\n').map((line, index) => {
    const start = offset;
    offset += line.length + 1;
    for (const [, column, , words] of idioms.filter(([number]) => number === index + 1)) {
      // Characters that were spelt out as escapes move the rest of their line.
      const at = template.indexOf(words, start + column - 1);
      if (at >= 0 && at < offset) for (let place = at; place < at + words.length; place++) flags[place] |= DRIFTS;
    }
    const view = element('span', {
      class: faultyLines.includes(index + 1) ? 'line faulty' : 'line',
      'data-line': String(index + 1),
    });
    for (let from = 0, to = 1; from < line.length; to++) {
      const flag = flags[start + from];
      if (to < line.length && flags[start + to] === flag) continue;
      const style = [flag & DIFFERS && 'differs', flag & DRIFTS && 'drifts'].filter(Boolean).join(' ');
      view.append(flag ? element('mark', { class: style }, line.slice(from, to)) : line.slice(from, to));
      from = to;
    }
    view.append('\n');
    return view;
  });
  return element('pre', { class: 'listing' }, lines);
}

/** @param {Answer} answer @param {Span[]} differing */
function templateView({ score, text }, differing) {
  if (!score || !text(score.template)) return [];
  const idioms = score.idioms.map(([line, column, framework, words]) =>
    element(
      'li',
      {},
      `Line ${line}, column ${column}: `,
      element('mark', { class: 'drifts' }, words),
      ` drifts into ${text(framework)}`,
    ),
  );
  return [
    listing(text(score.template), score, differing),
    idioms.length > 0 && element('ul', { class: 'idioms' }, idioms),
    text(score.diagnostics) && labelled('What the validator and the runtime reported', text(score.diagnostics)),
  ];
}

/** @param {Answer} answer */
function checksView(answer) {
  const checks = answer.score?.checks ?? [];
  /** @param {number | null} variant */
  const checksOf = (variant) =>
    checks
      .filter((check) => check[1] === variant)
      .map((check) => {
        const tone = check[0] ? 'pass' : 'fail';
        const verdict = element('strong', {}, `${SYMBOLS[tone]} ${check[0] ? 'Held' : 'Failed'} `);
        return element(
          'div',
          { class: `check ${tone}` },
          verdict,
          element('code', {}, answer.text(check[2])),
          evidence(check, answer),
        );
      });
  // These two stages can fail on a hidden variant's data, before any check is tried.
  if (!checks.length && !['render', 'hydrate'].includes(answer.mark.outcome)) return [];
  const variants = new Set([...answer.variants.keys(), ...checks.flatMap(([, variant]) => variant ?? [])]);
  return [
    ...checksOf(null),
    ...[...variants].flatMap((variant) => [variantView(answer, variant), ...checksOf(variant)]),
  ];
}

/** @param {Answer} answer */
function pictureView({ score, text, place }) {
  if (score?.screenshot == null) return [];
  const src = text(score.screenshot);
  if (!src)
    return [
      element('p', { class: 'note' }, "The picture is left out to keep this page small. The run's folder has it."),
    ];
  return [element('img', { src, alt: `The page made by ${nameOf(place)}, after the last action` })];
}

/** @param {Answer} answer */
function conversationView({ preamble, prompt, turns, text }) {
  return [
    text(preamble) && labelled('Before the prompt, the model was given', text(preamble)),
    text(prompt) && labelled('The prompt', text(prompt)),
    ...turns.map((turn, index) =>
      element(
        'div',
        { class: 'turn' },
        element('strong', {}, `Turn ${index + 1} `),
        turn.stop !== 'end' && badge(STOPS[turn.stop] ?? `stopped: ${turn.stop}`, 'bad'),
        turn.recovered && badge('call recovered from plain text', 'warm'),
        (text(turn.text) || !turn.calls.length) && labelled('The model wrote', text(turn.text)),
        turn.calls.flatMap(([name, sent, reply]) => [
          labelled(`It called ${text(name)}`, text(sent)),
          labelled('The tool answered', text(reply)),
        ]),
      ),
    ),
  ];
}

/** @param {Answer} answer */
function outputView({ score, text }) {
  if (!score) return [];
  const snapshots = score.dom.map((ref, step) =>
    labelled(step ? `After action ${step}` : 'Live, before any action', text(ref)),
  );
  return [text(score.html) && labelled('As rendered on the server', text(score.html)), ...snapshots];
}

/** What the two templates have in common, in a sentence. @param {string[]} templates @param {Span[][]} differing */
function differenceInWords([first, second], differing) {
  if (first === second) return 'The two templates are the same.';
  return differing.flat().length
    ? 'What one template has and the other lacks is marked in blue.'
    : 'The two templates differ only in spacing.';
}

/** The sections for one answer or two to the same case. Each has a `data-section`. @param {Answer[]} answers */
export function answerSections(answers) {
  const { prompt, tier, tags } = run.cases[answers[0].place.row];
  const templates = answers.map(({ score, text }) => (score ? text(score.template) : ''));
  const isPair = answers.length > 1;
  const differing = isPair && templates.every(Boolean) ? differences(templates) : null;

  /** @type {(key: string, title: string, ...children: Child[]) => HTMLElement} */
  const section = (key, title, ...children) =>
    element('section', { 'data-section': key }, element('h3', {}, title), children);

  /** @type {(key: string, title: string, view: (answer: Answer, side: number) => Child[], lede?: Child) => HTMLElement[]} */
  const sideBySide = (key, title, view, lede) => {
    const contents = answers.map((answer, side) => view(answer, side).filter(Boolean));
    const sides = contents.map((children, side) =>
      element(
        'div',
        {},
        isPair && element('p', { class: 'whose' }, badge(LETTERS[side], 'letter'), ` ${nameOf(answers[side].place)}`),
        children.length ? children : element('p', { class: 'note' }, 'None: this answer did not get so far.'),
      ),
    );
    return contents.flat().length ? [section(key, title, lede, element('div', { class: 'sides' }, sides))] : [];
  };

  const lede = differing && element('p', { class: 'note' }, differenceInWords(templates, differing));
  return [
    section(
      'task',
      'The task',
      element(
        'p',
        { class: 'task' },
        prompt.trim(),
        ' ',
        [tier, ...tags].map((word) => badge(word)),
      ),
    ),
    ...sideBySide('verdict', 'The verdict', verdictView),
    ...sideBySide(
      'template',
      'The template that the model wrote',
      (answer, side) => templateView(answer, differing?.[side] ?? []),
      lede,
    ),
    ...sideBySide('picture', 'How the page looked at the end', pictureView),
    ...sideBySide('checks', 'The checks', checksView),
    ...sideBySide('conversation', 'The conversation', conversationView),
    ...sideBySide('output', 'The HTML that the template gave', outputView),
  ];
}
