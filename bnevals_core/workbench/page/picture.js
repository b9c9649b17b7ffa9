// The picture of the answer, with a control of ours laid over each element. Using one records a step.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { record, setSteps } from './recording.js';
import { currentSteps, goTo } from './session.js';
import { focusSoon, html, same, state, update } from './state.js';
import { plain, target } from './wording.js';

/** @typedef {{locators: any[], use: string | null, box: number[] | null, labels: number[][], value?: any, type?: string, options?: {label: string, value: string}[]}} Spot */

/** Keys that the picture passes on as steps. Tab, Enter and Space work our own controls. */
const PASSED_KEYS = /^(?:Arrow\w+|Escape|Home|End|Page\w+|Delete|Backspace)$/;
/** @type {Record<string, string>} */
const VERBS = { type: 'Type in', set: 'Set', select: 'Choose in', checkbox: 'Tick', radio: 'Tick' };

/** A key by the name that steps give it. @param {KeyboardEvent} event */
export function keyName({ key, ctrlKey, altKey, metaKey, shiftKey }) {
  const held = [ctrlKey && 'Control', altKey && 'Alt', metaKey && 'Meta', shiftKey && (key.length > 1 || key === ' ') && 'Shift'];
  return [...held.filter(Boolean), key === ' ' ? 'Space' : key].join('+');
}

/** A field of ours over the page's. The step follows each key. @param {{spot: Spot, style: object, onEnd: () => void}} props */
function Typing({ spot, style, onEnd }) {
  const field = useRef(/** @type {any} */ (null));
  const step = useRef({ index: -1, group: `typing ${Date.now()}` }).current;
  const [selector, first] = [spot.locators[0], String(spot.value ?? '')];
  useLayoutEffect(() => {
    field.current.value = first;
    field.current.focus();
  }, []);

  function follow() {
    const text = field.current.value;
    const isTyped = spot.use === 'type' && text.startsWith(first);
    const now = isTyped ? { type: 'after_type', selector, value: text.slice(first.length) } : { type: 'after_input', selector, value: text };
    if (step.index < 0) {
      if (text !== first) step.index = record(now, step.group);
    } else if (text !== first) setSteps(currentSteps().with(step.index, now), { group: step.group, delay: 80 });
    else {
      setSteps(currentSteps().toSpliced(step.index, 1), { group: step.group });
      goTo({ at: step.index - 1 });
      step.index = -1;
    }
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    event.stopPropagation();
    const isLine = spot.type !== 'textarea';
    const isStep = (event.key === 'Tab' && spot.use === 'type') || (event.key === 'Enter' && (isLine || event.ctrlKey || event.metaKey)) || (/^Arrow(?:Up|Down)$/.test(event.key) && isLine && spot.use === 'type');
    if (event.isComposing || (!isStep && event.key !== 'Escape')) return;
    event.preventDefault();
    if (isStep) record({ type: 'after_press', selector, key: keyName(event) });
    focusSoon('.picture.own');
    onEnd();
  }

  const { min, max, step: stride } = /** @type {any} */ (spot);
  const kind = spot.use === 'set' ? { type: spot.type, min, max, step: stride } : {};
  return html`<${spot.type === 'textarea' ? 'textarea' : 'input'} class="typing" ...${kind} style=${style} ref=${field} autocomplete="off"
    aria-label=${`Text for ${plain(target(selector))}`} onInput=${follow} onKeyDown=${onKeyDown} onBlur=${onEnd} />`;
}

/** @param {{spot: Spot, style: object, label: string, onContextMenu: (event: Event) => void}} props */
function Choosing({ spot, style, label, onContextMenu }) {
  const field = useRef(/** @type {any} */ (null));
  // Left to itself a select takes its first option, and choosing that one would then be no change.
  useLayoutEffect(() => {
    field.current.selectedIndex = -1;
    spot.options?.forEach(({ value }, index) => [spot.value].flat().includes(value) && (field.current.options[index].selected = true));
  }, [spot]);
  /** @param {any} event */
  function choose({ target: select }) {
    const options = spot.options ?? [];
    // A label is what a person chooses. Another answer may give it another value.
    const names = [...select.selectedOptions].map(({ index }) => options[index]).map(({ label, value }) => (options.some((other) => other.value === label && other.value !== value) ? value : label || value));
    record({ type: 'after_select', selector: spot.locators[0], value: select.multiple ? names : names[0] });
  }
  return html`<select class="spot usable" style=${style} ref=${field} aria-label=${label} multiple=${Array.isArray(spot.value)} onChange=${choose} onContextMenu=${onContextMenu}>
    ${spot.options?.map(({ label }) => html`<option>${label}</option>`)}
  </select>`;
}

/** @param {{view: any, isOwn?: boolean, isStale?: boolean}} props Only the person's own answer can be used. */
export function Picture({ view, isOwn, isStale }) {
  const [typing, setTyping] = useState(/** @type {Spot | null} */ (null));
  const [hovered, setHovered] = useState('');
  const [width, height] = view.size;
  /** @param {number[]} box */
  const placed = ([x, y, across, down]) => ({
    left: `${(100 * x) / width}%`,
    top: `${(100 * y) / height}%`,
    width: `${(100 * Math.min(across, width - x)) / width}%`,
    height: `${(100 * Math.min(down, height - y)) / height}%`,
  });

  /** @param {number} index */
  function pick(index) {
    update({ picked: index, isPointing: false });
    focusSoon('.facts h2');
  }

  /** @param {Spot} spot */
  function use(spot) {
    const [selector] = spot.locators;
    if (spot.use === 'type' || spot.use === 'set') setTyping(spot);
    else if (spot.use === 'checkbox' || spot.use === 'radio') record({ type: 'after_check', selector, value: spot.use === 'radio' || !spot.value });
    else record({ type: 'after_click', selector });
  }

  /** @param {Spot} spot @param {number} index @param {number[]} box @param {boolean} isMain */
  function control(spot, index, box, isMain) {
    const verb = state.isPointing ? 'Assert about' : spot.use === 'checkbox' && spot.value ? 'Untick' : (VERBS[spot.use ?? ''] ?? 'Click');
    const label = `${verb} ${plain(target(spot.locators[0]))}`;
    const onContextMenu = (/** @type {Event} */ event) => (event.preventDefault(), pick(index));
    if (spot.use === 'select' && !state.isPointing) return isMain && html`<${Choosing} spot=${spot} style=${placed(box)} label=${label} onContextMenu=${onContextMenu} />`;
    const isOutlined = isMain && (state.picked === index || state.outlined.includes(index));
    const isInOrder = isMain && (spot.use || state.isPointing);
    return html`<button key=${`${label} ${isMain} ${spot.locators.at(-1)}`} class=${`spot ${spot.use ? 'usable' : ''} ${isOutlined ? 'outlined' : ''}`} style=${placed(box)}
      aria-label=${label} tabindex=${isInOrder ? 0 : -1} aria-hidden=${isInOrder ? undefined : 'true'} onContextMenu=${onContextMenu}
      onClick=${(/** @type {MouseEvent} */ event) => (state.isPointing || event.altKey ? pick(index) : use(spot))}
      onPointerEnter=${() => setHovered(label)} onPointerLeave=${() => setHovered('')} onFocus=${() => setHovered(label)} onBlur=${() => setHovered('')} />`;
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (!PASSED_KEYS.test(event.key) || state.isPointing || event.altKey || event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    event.stopPropagation();
    record({ type: 'after_press', key: keyName(event) });
  }

  /** @type {Spot[]} */
  const spots = isOwn && !isStale ? view.spots : [];
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  // When the control that had the focus is gone from the next picture, the keyboard stays in the picture.
  const hadFocus = frame.current?.contains(document.activeElement);
  useLayoutEffect(() => void (hadFocus && document.activeElement === document.body && frame.current?.focus()));
  const typingBox = typing && (spots.find((spot) => same(spot.locators[0], typing.locators[0]))?.box ?? typing.box ?? typing.labels[0]);

  return html`<div class=${`picture ${isOwn ? 'own' : ''} ${state.isPointing ? 'pointing' : ''} ${isStale ? 'stale' : ''}`} ref=${frame} tabindex="0"
      role="group" aria-label=${isOwn ? 'Your answer, live' : 'The other answer'} onKeyDown=${isOwn ? onKeyDown : undefined}>
    <div class="sheet" style=${{ width: `min(100%, ${width}px)`, aspectRatio: `${width} / ${height}` }}>
      <img src=${view.picture} alt="" draggable="false" />
      ${spots.map((spot, index) => spot.box && control(spot, index, spot.box, true))}
      ${!state.isPointing && spots.map((spot, index) => spot.labels.map((box) => control(spot, index, box, !spot.box)).map((one) => one && html`<span class="through">${one}</span>`))}
      ${typing && html`<${Typing} spot=${typing} style=${placed(/** @type {number[]} */ (typingBox))} onEnd=${() => setTyping(null)} />`}
    </div>
  </div>
  ${isOwn && !isStale && html`<p class="caption" aria-hidden="true">${typing ? 'Enter and Tab are steps too. Esc ends the typing.' : hovered || (state.isPointing ? 'Point at what you want to assert.' : 'Click to record a step. Right-click to assert.')}</p>`}`;
}
