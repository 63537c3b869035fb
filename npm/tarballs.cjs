// Packs a platform's binary and the launcher, at the version in Cargo.toml.
//
// The launcher depends on the platforms whose tarballs are in the folder, and on no others: a dependency that
// exists nowhere, even an optional one, leaves a lock file that `npm ci` rejects.
'use strict';

const { execSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');

const checkout = require('./checkout.cjs');
const template = require('./package.json');
const { PLATFORMS, binaryName, candidates } = require('./platforms.cjs');

const USAGE = 'usage: npm/pack <dir> [--platform <id> | --launcher-only] [--repository <url>]';
const LAUNCHER_FILES = ['launcher.cjs', 'platforms.cjs', 'relay.cjs', 'spelling.cjs'];
const version = checkout.version();

/**
 * The file that `npm pack` writes for a package.
 * @param {string} name
 */
function tarball(name) {
  return `${name.replace('@', '').replace('/', '-')}-${version}.tgz`;
}

/**
 * @param {string} folder
 * @param {{ name: string } & Record<string, unknown>} manifest
 * @param {Record<string, string>} files each name in the package, and where it comes from
 * @param {string} executable the one that is run
 */
function pack(folder, manifest, files, executable) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), 'flake-monster-pack-'));
  try {
    fs.writeFileSync(path.join(stage, 'package.json'), `${JSON.stringify({ ...manifest, version }, null, 2)}\n`);
    for (const [name, source] of Object.entries({ ...files, LICENSE: path.join(checkout.ROOT, 'LICENSE') })) {
      fs.copyFileSync(source, path.join(stage, name));
    }
    fs.chmodSync(path.join(stage, executable), 0o755);
    execSync('npm pack --loglevel=error', { cwd: stage, stdio: ['ignore', 'ignore', 'inherit'] });
    const written = path.join(folder, tarball(manifest.name));
    fs.copyFileSync(path.join(stage, tarball(manifest.name)), written);
    console.log(written);
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

function thisPlatform() {
  const { header } = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  const libc = header.glibcVersionRuntime ? 'glibc' : 'musl';
  return (
    candidates().find((id) => [undefined, libc].includes(PLATFORMS[id].libc)) ?? `${process.platform}-${process.arch}`
  );
}

/**
 * The field in the form that npm wants, since it checks a package's provenance against it.
 * @param {string | undefined} address
 */
function repositoryAt(address) {
  if (address === undefined) return undefined;
  if (!/^(git\+)?https:\/\/[^\s@]+\/\S+$/.test(address)) {
    throw new Error('--repository is not a public address\nhelp: give one such as https://github.com/OWNER/flake-monster');
  }
  return { type: 'git', url: `git+${address.replace(/^git\+|(\.git)?\/?$/g, '')}.git` };
}

/**
 * @param {string} folder
 * @param {string} id
 * @param {object | undefined} repository
 */
function packBinary(folder, id, repository) {
  if (!Object.hasOwn(PLATFORMS, id)) {
    throw new Error(`${id} has no package\nhelp: the platforms are ${Object.keys(PLATFORMS).join(', ')}`);
  }
  const ready = checkout.readyBinary();
  if (!ready && id !== thisPlatform()) {
    throw new Error(`this machine is not ${id}\nhelp: name a binary built for it in FLAKE_MONSTER_BINARY`);
  }
  const { os, cpu, libc } = PLATFORMS[id];
  const manifest = {
    name: `${template.name}-${id}`,
    description: `The ${id} binary of ${template.name}`,
    license: template.license,
    repository,
    os: [os],
    cpu: [cpu],
    libc: libc && [libc],
    preferUnplugged: true,
  };
  pack(folder, manifest, { [binaryName(os)]: ready ?? checkout.build() }, binaryName(os));
}

/**
 * @param {string} folder
 * @param {object | undefined} repository
 */
function packLauncher(folder, repository) {
  const names = Object.keys(PLATFORMS).map((id) => `${template.name}-${id}`);
  const packed = names.filter((name) => fs.existsSync(path.join(folder, tarball(name))));
  if (packed.length === 0) throw new Error(`${folder} holds no binary of ${version}\nhelp: leave out --launcher-only`);
  const optionalDependencies = Object.fromEntries(packed.map((name) => [name, version]));
  const shared = ['schema.json', 'README.md'].map((name) => path.join(checkout.ROOT, name)).filter(fs.existsSync);
  const sources = [...LAUNCHER_FILES.map((name) => path.join(__dirname, name)), ...shared];
  const files = Object.fromEntries(sources.map((source) => [path.basename(source), source]));

  pack(folder, { ...template, private: undefined, repository, optionalDependencies }, files, 'launcher.cjs');
}

try {
  const { values, positionals } = parseArgs({
    options: { platform: { type: 'string' }, 'launcher-only': { type: 'boolean' }, repository: { type: 'string' } },
    allowPositionals: true,
  });
  if (positionals.length !== 1) throw new Error(`name one folder for the tarballs\n${USAGE}`);
  const [[folder], repository] = [positionals, repositoryAt(values.repository)];
  fs.mkdirSync(folder, { recursive: true });
  if (!values['launcher-only']) packBinary(folder, values.platform ?? thisPlatform(), repository);
  packLauncher(folder, repository);
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
