// Tells an installed tool from the user's own code. A tool is known by the name in its `package.json`,
// since a project may give its folders any name.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { plan } = require('./plan.cjs');

/**
 * A script of an installed package.
 * @typedef {object} Tool
 * @property {string} package the package's name
 * @property {string} folder the package's folder
 * @property {string} script the path from that folder, with `/`
 */

/** The folders in which package managers keep what they install. */
const STORES = ['node_modules', '.yarn'];

/** @param {string} file an absolute path */
const isInstalled = (file) => path.relative(plan.root, file).split(path.sep).some((name) => STORES.includes(name));

/** @param {string} file */
const isUsersOwn = (file) => file.startsWith(plan.root + path.sep) && !isInstalled(file);

/** @param {string} file */
function realPath(file) {
  try {
    return fs.realpathSync(file);
  } catch {
    return file;
  }
}

/** The script that this process runs. Up to version 14, nyc starts each through a shim of its own, with a new path each time. */
function mainScript() {
  const [given = '', ...rest] = process.argv.slice(1);
  const isShim = /\.node-spawn-wrap-[^\\/]+[\\/]node$/.test(given);
  return realPath(isShim ? (rest.find((word, at) => !word.startsWith('-') && !['-r', '--require'].includes(rest[at - 1])) ?? given) : given);
}

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function packageName(folder) {
  try {
    return JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8')).name;
  } catch {
    return undefined;
  }
}

/**
 * @param {string | undefined} file
 * @returns {Tool | undefined} nothing for the user's own files
 */
function toolOf(file) {
  if (!file || !path.isAbsolute(file)) return undefined;
  const real = realPath(file);
  if (isUsersOwn(real)) return undefined;
  let folder = path.dirname(real);
  // Modern Yarn is a single file, checked into the project.
  if (folder.endsWith(path.join(path.sep, '.yarn', 'releases'))) return { package: 'yarn', folder, script: path.basename(real) };
  for (; folder !== path.dirname(folder); folder = path.dirname(folder)) {
    const name = packageName(folder);
    if (name) return { package: name, folder, script: path.relative(folder, real).replaceAll('\\', '/') };
  }
  return undefined;
}

module.exports = { isInstalled, isUsersOwn, mainScript, realPath, toolOf };
