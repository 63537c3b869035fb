// Gives the copy a file of its own before a write would reach the user's, through a hard link or a symbolic one.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { threadId } = require('node:worker_threads');
const { plan } = require('../host/plan.cjs');

// These are taken before any of them is watched.
const { copyFileSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, statSync, symlinkSync, unlinkSync, utimesSync } = fs;
const IF_THERE = { throwIfNoEntry: /** @type {const} */ (false) };
/** The system gives up on a loop of links after about this many. */
const MOST_LINKS = 40;

/** @type {(folder: string, file: string) => boolean} */
const isWithin = (folder, file) => file === folder || file.startsWith(folder + path.sep);

/** @param {string} file */
const draftOf = (file) => path.join(path.dirname(file), `.flake-monster-${process.pid}-${threadId}`);

/** @type {(file: string, stats: fs.Stats) => void} */
function replaceWithCopy(file, { atimeMs, mtimeMs }) {
  copyFileSync(file, draftOf(file));
  utimesSync(draftOf(file), atimeMs / 1000, mtimeMs / 1000);
  renameSync(draftOf(file), file);
}

/**
 * A link to a folder becomes a folder of links, so that only the way to the written file is ever copied.
 * @type {(link: string, folder: string) => void}
 */
function replaceWithFolder(link, folder) {
  mkdirSync(draftOf(link));
  for (const name of readdirSync(folder)) symlinkSync(path.join(folder, name), path.join(draftOf(link), name));
  unlinkSync(link);
  renameSync(draftOf(link), link);
}

/**
 * A test may make hard links of its own, and those must stay joined.
 * @type {(copy: import('../protocol').CopyPlan, file: string, stats: fs.Stats) => boolean}
 */
function isShared({ tree, original, madeMs }, file, stats) {
  if (!stats.isFile() || stats.nlink === 1) return false;
  return stats.birthtimeMs < madeMs || statSync(path.join(original, path.relative(tree, file)), IF_THERE)?.ino === stats.ino;
}

/**
 * Makes the way to `file` the copy's own.
 * @param {string} file an absolute path
 * @param {boolean} opens the file itself is written, and not just its name
 * @param {number} links how many have been followed
 * @returns {string} where the write will land
 */
function detach(file, opens, links = 0) {
  const { copy } = plan;
  if (!copy || file === copy.folder || !isWithin(copy.folder, file) || links > MOST_LINKS) return file;
  const here = path.join(detach(path.dirname(file), true, links), path.basename(file));
  const stats = opens && isWithin(copy.folder, here) ? lstatSync(here, IF_THERE) : undefined;
  if (stats && isShared(copy, here, stats)) replaceWithCopy(here, stats);
  if (!stats?.isSymbolicLink()) return here;

  const target = path.resolve(path.dirname(here), readlinkSync(here));
  // A link in the temp folder is the test's own doing.
  if (isWithin(copy.folder, target) || isWithin(copy.temp, here)) return detach(target, true, links + 1);
  const behind = statSync(target, IF_THERE);
  if (behind?.isDirectory()) replaceWithFolder(here, target);
  else if (behind?.isFile()) replaceWithCopy(here, behind);
  else return target;
  return here;
}

/**
 * The same for each file that copying `source` to `destination` would write.
 * @type {(source: string, destination: string) => void}
 */
function detachForCopy(source, destination) {
  const there = statSync(detach(destination, true), IF_THERE);
  if (!there?.isDirectory() || !statSync(source, IF_THERE)?.isDirectory()) return;
  for (const name of readdirSync(source)) detachForCopy(path.join(source, name), path.join(destination, name));
}

module.exports = { detach, detachForCopy, isWithin };
