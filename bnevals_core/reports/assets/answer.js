// Lays out one answer, or two side by side. A template is only ever shown as text.
import { SYMBOLS, isFailure, nameOf, run, symbolOf, toneOf, verdictOf } from './data.js';
import { differences } from './difference.js';
import { badge, counted, element } from './dom.js';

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

/** @type {(title: string, words: string) => Child[]} */
const entry = (title, words) => (words ? [element('dt', {}, title), element('dd', {}, words)] : []);

/** @param {import('./data.js').Check} check @param {Answer} answer */
function evidence([, , type, expected, found], { text }) {
  if (text(type) === 'hidden') return element('p', { class: 'reason' }, text(expected));
  return element('dl', { class: 'evidence' }, entry('Expected', text(expected)), entry('Found', text(found)));
}

/** Its data is there only if the publisher chose to reveal it. @param {Answer} answer @param {number} variant */
function variantView({ text, variants }, variant) {
  const title = `Hidden variant ${variant + 1}: the answer was run again, with data that the model never saw`;
  if (variant >= variants.length) return element('p', { class: 'caption' }, title);
  return labelled(title, text(variants[variant]) || 'The same data.');
}

/** Text in which backticks mark code. @param {string} words */
const withCode = (words) => words.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element('code', {}, part) : part));

/** @param {Answer} answer */
function causesView({ causes, text }) {
  return causes.map(([sentence, example, fix]) =>
    element(
      'div',
      { class: 'cause' },
      element('p', {}, withCode(text(sentence))),
      element('dl', { class: 'evidence' }, entry('As in', text(example)), entry('Write', text(fix))),
    ),
  );
}

/** @param {string} framework */
const driftName = (framework) => (framework === 'other' ? 'another template language' : framework);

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
      element('strong', {}, `${symbolOf(mark)} ${verdictOf(mark)}`),
      mark.drift.map((framework) => badge(`drift: ${driftName(framework)}`, 'warm')),
      element('p', {}, isFailure(mark) ? run.stages[mark.outcome] : otherwise),
      failed ? evidence(failed, answer) : text(answer.reason) && element('p', { class: 'reason' }, text(answer.reason)),
      failed && failed[1] !== null && variantView(answer, failed[1]),
      causesView(answer),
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
      ` is the syntax of ${driftName(text(framework))}`,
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
        const step = check[5];
        const words = step === null ? (check[0] ? 'Held' : 'Failed') : `Step ${step + 1}${check[0] ? '' : ' failed'}`;
        const verdict = element('strong', {}, `${SYMBOLS[tone]} ${words} `);
        const left = step === null || check[0] || variant !== null ? 0 : run.cases[answer.place.row].steps - step - 1;
        return element(
          'div',
          { class: `check ${tone}` },
          verdict,
          element('code', {}, answer.text(check[2])),
          evidence(check, answer),
          check === failedStep(answer) && picture(answer, 'at the step that failed'),
          left > 0 && element('p', { class: 'note' }, `This left ${counted(left, 'step')} untried.`),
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
const failedStep = ({ score }) => score?.checks.find(([passed, , , , , step]) => !passed && step !== null);

/** @param {Answer} answer @param {string} when */
function picture({ score, text, place }, when) {
  if (score?.screenshot == null) return [];
  const src = text(score.screenshot);
  if (!src)
    return [
      element('p', { class: 'note' }, "The picture is left out to keep this page small. The run's folder has it."),
    ];
  return [element('img', { src, alt: `The page made by ${nameOf(place)}, ${when}` })];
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
  if (first === second) return 'The two answers are the same.';
  return differing.flat().length
    ? 'What one answer has and the other lacks is marked in blue.'
    : 'The two answers differ only in spacing.';
}

/** The sections for one answer or two to the same case. Each has a `data-section`. @param {Answer[]} answers */
export function answerSections(answers) {
  const { prompt, tier, tags, isApp } = run.cases[answers[0].place.row];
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
      `The ${isApp ? 'app' : 'template'} that the model wrote`,
      (answer, side) => templateView(answer, differing?.[side] ?? []),
      lede,
    ),
    ...sideBySide('picture', 'How the page looked at the end', (answer) =>
      failedStep(answer) ? [] : picture(answer, 'after the last action'),
    ),
    ...sideBySide('checks', isApp ? 'The steps' : 'The checks', checksView),
    ...sideBySide('conversation', 'The conversation', conversationView),
    ...sideBySide('output', 'The HTML that it gave', outputView),
  ];
}
