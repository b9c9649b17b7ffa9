// Builds what Playwright's pages load, before anything is timed: `node prepare.mjs RUNTIME`. It runs no answer.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buildSync, transformSync } from 'esbuild';

const REACT = ['react', 'react-dom/client'];
const names = (module) => Object.keys(createRequire(import.meta.url)(module)).filter((name) => name !== 'version');

const bundle = (contents) =>
  buildSync({
    stdin: { contents, resolveDir: '.' },
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    define: { 'process.env.NODE_ENV': '"production"' },
  }).outputFiles[0].text;

const reexports = REACT.map((module) => `export { ${names(module)} } from '${module}';`).join('');
const libraries = {
  basenative: bundle(`export * from ${JSON.stringify(process.argv[2])}`),
  react: bundle(`${reexports} export { default } from 'react'; export { jsx, jsxs } from 'react/jsx-runtime'`),
};

const compile = (html) =>
  html.replace(/(?<=<script type="module">)[^]*?(?=<\/script>)/g, (code) => transformSync(code, { loader: 'jsx', jsx: 'automatic' }).code);
const lines = readFileSync('lines.jsonl', 'utf8').trim().split('\n').map((line) => JSON.parse(line));
for (const line of lines) if (line.framework === 'react') line.template = compile(line.template);
writeFileSync('work.json', JSON.stringify({ libraries, lines }));
