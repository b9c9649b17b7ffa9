// A US keyboard, as the key events that Chromium takes.

/** @typedef {{code: string, key: string, keyCode: number, shifted?: string, location?: number}} Key */

const MODIFIERS = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };
const NAMED = {
  Backspace: 8, Tab: 9, Enter: 13, Pause: 19, CapsLock: 20, Escape: 27, PageUp: 33, PageDown: 34, End: 35, Home: 36, ArrowLeft: 37,
  ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, PrintScreen: 44, Insert: 45, Delete: 46, ContextMenu: 93, NumLock: 144, ScrollLock: 145,
  AudioVolumeMute: 173, AudioVolumeDown: 174, AudioVolumeUp: 175, MediaTrackNext: 176, MediaTrackPrevious: 177, MediaPlayPause: 179, AltGraph: 225,
};
/** Each key's number, and what it types without and with Shift. @type {Record<string, [number, string]>} */
const PUNCTUATION = {
  Space: [32, '  '], Semicolon: [186, ';:'], Equal: [187, '=+'], Comma: [188, ',<'], Minus: [189, '-_'], Period: [190, '.>'], Slash: [191, '/?'],
  Backquote: [192, '`~'], BracketLeft: [219, '[{'], Backslash: [220, '\\|'], BracketRight: [221, ']}'], Quote: [222, '\'"'],
};
/** @type {Record<string, [number, string]>} */
const NUMPAD = { Multiply: [106, '*'], Add: [107, '+'], Subtract: [109, '-'], Decimal: [110, '.'], Divide: [111, '/'], Enter: [13, 'Enter'] };

/** @type {Key[]} */
const LAYOUT = [
  ...Object.entries(NAMED).map(([code, keyCode]) => ({ code, key: code, keyCode })),
  ...Object.entries(PUNCTUATION).map(([code, [keyCode, [key, shifted]]]) => ({ code, key, shifted, keyCode })),
  ...Array.from('ABCDEFGHIJKLMNOPQRSTUVWXYZ', (shifted, at) => ({ code: `Key${shifted}`, key: shifted.toLowerCase(), shifted, keyCode: 65 + at })),
  ...Array.from(')!@#$%^&*(', (shifted, digit) => ({ code: `Digit${digit}`, key: String(digit), shifted, keyCode: 48 + digit })),
  ...Array.from({ length: 12 }, (_, at) => ({ code: `F${at + 1}`, key: `F${at + 1}`, keyCode: 112 + at })),
  ...Object.entries({ Shift: 16, Control: 17, Alt: 18, Meta: 91 }).flatMap(([key, keyCode]) =>
    ['Left', 'Right'].map((side, at) => ({ code: key + side, key, keyCode, location: at + 1 }))),
  ...Array.from('0123456789', (key, digit) => ({ code: `Numpad${key}`, key, keyCode: 96 + digit, location: 3 })),
  ...Object.entries(NUMPAD).map(([name, [keyCode, key]]) => ({ code: `Numpad${name}`, key, keyCode, location: 3 })),
];

/** A key goes by its code or by what it gives. Shift changes only one that is named by its code. @type {Map<string, Key>} */
const KEYS = new Map();
for (const { shifted, ...plain } of LAYOUT) {
  KEYS.set(plain.code, { ...plain, shifted });
  for (const key of [plain.key, shifted]) if (key && !KEYS.has(key)) KEYS.set(key, { ...plain, key });
}
KEYS.set('ControlOrMeta', /** @type {Key} */ (KEYS.get('Control')));

/** @param {string} chord */
const namesIn = (chord) => chord.split(/(?<=[^+])\+/);

/** Whether it is a key, or several joined by `+`, which is a key too. @param {string} chord */
export const isKey = (chord) => namesIn(chord).every((name) => KEYS.has(name));

/** The parameters of `Input.dispatchKeyEvent` that press a chord's keys in order, and then let them go. @param {string} chord */
export function keyEvents(chord) {
  const keys = namesIn(chord).map((name) => /** @type {Key} */ (KEYS.get(name)));
  let modifiers = 0;
  /** @param {Key} pressed @param {boolean} down */
  function event({ code, key, keyCode, shifted, location = 0 }, down) {
    const bit = MODIFIERS[/** @type {keyof MODIFIERS} */ (key)] ?? 0;
    modifiers = down ? modifiers | bit : modifiers & ~bit;
    if (modifiers & MODIFIERS.Shift) key = shifted ?? key;
    const types = down && !(modifiers & ~MODIFIERS.Shift);
    const text = types && key === 'Enter' ? '\r' : types && key.length === 1 ? key : '';
    const type = down ? (text ? 'keyDown' : 'rawKeyDown') : 'keyUp';
    return { type, modifiers, code, key, text, unmodifiedText: text, windowsVirtualKeyCode: keyCode, location, isKeypad: location === 3 };
  }
  return [...keys.map((key) => event(key, true)), ...keys.toReversed().map((key) => event(key, false))];
}
