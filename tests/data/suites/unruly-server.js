// An MCP server with a tool for each way of going wrong. The tests run it only in a sandbox.
const fs = require('node:fs');
const net = require('node:net');

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
const never = () => new Promise(() => {});
const attempt = (action) => {
  try {
    return text(action() ?? 'done');
  } catch {
    return text('refused');
  }
};
const pour = (stream, chunk) => {
  const more = () => stream.write(chunk, more);
  more();
  return never();
};
let calls = 0;
let heard;

const tools = {
  echo: (input) => text(input.text),
  raw: (input) => input.result,
  count: () => text(++calls),
  bump: () => text(`${++calls} at ${Math.random()}`),
  clock: () => text(JSON.stringify({ second: Math.floor(Date.now() / 1000), zone: process.env.TZ })),
  random: () => text(`about ${Math.random()}`),
  grow: () => {
    tools.grown = () => text('here');
    listed.push({ name: 'grown', inputSchema: { type: 'object' } });
    send({ method: 'notifications/tools/list_changed' });
    return text('ok');
  },
  hang: never,
  crash: () => {
    fs.writeSync(2, 'last words \u001b[2J\n');
    process.exit(1);
  },
  deaf: () => {
    setImmediate(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));
    return text('ok');
  },
  flood: ({ chunk }) => pour(process.stdout, chunk.repeat(65536 / chunk.length)),
  'flood-stderr': () => pour(process.stderr, 'e'.repeat(65536)),
  chatty: async () => {
    await new Promise((done) => process.stderr.write('e'.repeat(2 ** 22), done));
    console.log('a log line\n{not json');
    send({ method: 'notifications/message', params: {} });
    send({ id: 9999, result: text('for nobody') });
    send({ id: 'roots', method: 'roots/list' });
    return text((await new Promise((done) => (heard = done))).error.code);
  },
  'json-log': (_, id) => {
    console.log(JSON.stringify({ level: 30, id }));
    return text('ok');
  },
  progress: () => {
    process.stdout.write('working...');
    return text('ok');
  },
  argument: ({ index }) => attempt(() => fs.readFileSync(process.argv[index].split('=').pop(), 'utf8')),
  setting: ({ name }) => attempt(() => fs.readFileSync(process.env[name], 'utf8')),
  reject: () => Promise.reject(new Error('no such thing')),
  read: ({ path }) => attempt(() => fs.readFileSync(path, 'utf8')),
  write: ({ path }) => attempt(() => fs.writeFileSync(path, 'written')),
  env: ({ name }) => text(process.env[name] ?? 'unset'),
  connect: ({ port }) =>
    new Promise((done) => net.connect(port, '127.0.0.1', () => done(text('connected'))).on('error', () => done(text('refused')))),
};
const schemas = fs.existsSync('dist/schemas.json') ? JSON.parse(fs.readFileSync('dist/schemas.json', 'utf8')) : {};
const listed = Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' }, ...schemas[name] }));

require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const message = JSON.parse(line);
    const { id, method, params } = message;
    if (!method) heard(message);
    if (method === 'initialize') send({ id, result: { protocolVersion: params.protocolVersion, capabilities: {} } });
    if (method === 'tools/list') {
      send({ id, result: params.cursor === '' ? { tools: listed.slice(3) } : { tools: listed.slice(0, 3), nextCursor: '' } });
    }
    if (method === 'tools/call') {
      try {
        send({ id, result: await tools[params.name](params.arguments, id) });
      } catch (error) {
        send({ id, error: { code: -32603, message: error.message } });
      }
    }
  });
