// What is built for `bn-evals corpus edit`: the page's script, with its libraries.

/** @type {{entryPoints: string[], outfile: string, format: string, target: string, minify: boolean}[]} */
export const BUNDLES = [{ entryPoints: ['worker/main.js'], outfile: 'page.js', format: 'esm', target: 'es2022', minify: true }];
