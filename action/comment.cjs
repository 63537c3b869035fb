// Keeps one comment on the pull request up to date. A failure here is a warning: the summary holds the same report.
'use strict';

const fs = require('node:fs');

const { fit } = require('./fit.cjs');
const { annotate, event, input, variable } = require('./runner.cjs');

/** GitHub takes 65,536 characters, and no character is less than a byte. */
const COMMENT_BYTES = 65_536;
const TIMEOUT_MS = 30_000;

/** @typedef {{ id: number, body?: string, user: { login: string, type: string } | null }} Comment */

/**
 * @param {string} method
 * @param {string} route
 * @param {string} [body] of a comment
 */
async function request(method, route, body) {
  const response = await fetch(variable('GITHUB_API_URL') + route, {
    method,
    headers: {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${input('github-token')}`,
      'content-type': 'application/json',
      'user-agent': 'flake-monster',
    },
    body: body && JSON.stringify({ body }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const text = await response.text();
  if (!response.ok) {
    const help = response.status === 403 ? '; it takes `pull-requests: write`, which a fork never has' : '';
    throw new Error(`GitHub answered ${response.status}${help}`);
  }
  return { value: JSON.parse(text), more: /rel="next"/.test(response.headers.get('link') ?? '') };
}

/**
 * Anyone can paste our marker, so a person's comment is ours only if the token is that person's.
 * @param {Comment} comment
 */
async function isOurs({ user }) {
  if (user?.type !== 'User') return true;
  // A workflow's own token belongs to no user, and is refused.
  const owner = await request('GET', '/user').catch(() => undefined);
  return owner?.value.login === user.login;
}

/**
 * @param {string} route of the pull request's comments
 * @param {string} marker
 */
async function findOurs(route, marker) {
  for (let page = 1; ; page++) {
    const { value, more } = await request('GET', `${route}?per_page=100&page=${page}`);
    for (const comment of /** @type {Comment[]} */ (value)) {
      if (comment.body?.startsWith(marker) && (await isOurs(comment))) return comment;
    }
    if (!more) return undefined;
  }
}

async function main() {
  const number = event().pull_request?.number;
  if (!number || !input('github-token')) return;
  const marker = `<!-- flake-monster:${encodeURIComponent(input('comment-key'))} -->`;
  const body = fit(`${marker}\n${fs.readFileSync(variable('SUMMARY_PATH'), 'utf8')}`, COMMENT_BYTES);
  const issues = `/repos/${variable('GITHUB_REPOSITORY')}/issues`;
  const ours = await findOurs(`${issues}/${number}/comments`, marker);
  if (ours) await request('PATCH', `${issues}/comments/${ours.id}`, body);
  else await request('POST', `${issues}/${number}/comments`, body);
}

main().catch((error) => {
  annotate('warning', `The pull request got no comment: ${error.message}. The job summary has the report.`);
});
