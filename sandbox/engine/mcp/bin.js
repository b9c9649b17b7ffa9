#!/usr/bin/env node
// Serves the tools over stdin and stdout, one message a line. It evaluates templates, so run it confined.

import { createInterface } from 'node:readline';
import { handleLine } from './index.js';

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const reply = line.trim() && handleLine(line);
  if (reply) process.stdout.write(`${JSON.stringify(reply)}\n`);
}
