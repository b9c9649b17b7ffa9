// A Chromium process, and the DevTools protocol over its pipes.
import { spawn } from 'node:child_process';

/** Chromium refused a command. */
export class ProtocolError extends Error {}

export class Connection {
  /** The tab to which commands go. Until there is one, they go to the browser. @type {string | undefined} */
  sessionId;
  #lastId = 0;
  /** @type {Map<number, {method: string, resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  /** @type {Map<string, (params: any) => void>} */
  #listeners = new Map();
  #commands;
  #child;

  /** @param {string} program @param {string[]} flags @param {(lastWords: string) => void} onEnd */
  constructor(program, flags, onEnd) {
    const child = spawn(program, [...flags, '--remote-debugging-pipe'], { stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'] });
    this.#child = child;
    const [, , log, commands, replies] = /** @type {import('node:net').Socket[]} */ (/** @type {unknown} */ (child.stdio));
    let lastWords = '';
    log.setEncoding('utf8').on('data', (text) => (lastWords = (lastWords + text).slice(-2000)));
    child.on('error', ({ message }) => onEnd(message)).on('exit', () => onEnd(lastWords));
    this.#commands = commands.on('error', () => {});
    let unread = '';
    replies.setEncoding('utf8').on('error', () => {}).on('data', (/** @type {string} */ text) => {
      const pieces = text.split('\0');
      pieces[0] = unread + pieces[0];
      unread = /** @type {string} */ (pieces.pop());
      for (const piece of pieces) this.#receive(JSON.parse(piece));
    });
  }

  /** Ends the process, without `onEnd`. */
  close() {
    this.#child.removeAllListeners('exit').kill('SIGKILL');
  }

  /** @param {any} message */
  #receive({ id, method, params, result, error }) {
    if (id === undefined) return this.#listeners.get(method)?.(params);
    const command = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error) command?.reject(new ProtocolError(`${command.method}: ${error.message}`));
    else command?.resolve(result);
  }

  /** Sets the one listener of an event. @param {string} event @param {(params: any) => void} listener */
  on(event, listener) {
    this.#listeners.set(event, listener);
  }

  /** Commands that are sent in one turn of the event loop go in one write. @param {string} method @returns {Promise<any>} */
  send(method, params = {}) {
    const id = ++this.#lastId;
    this.#commands.cork();
    this.#commands.write(`${JSON.stringify({ id, method, params, sessionId: this.sessionId })}\0`);
    process.nextTick(() => this.#commands.uncork());
    return new Promise((resolve, reject) => this.#waiting.set(id, { method, resolve, reject }));
  }
}
