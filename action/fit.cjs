// Shortens Markdown to one of GitHub's size limits.
'use strict';

const FOLD_END = '\n</details>\n';
const NOTICE = '\n*This is too long to show whole. The uploaded report has the rest.*\n';

/**
 * Cuts between lines and outside code blocks, whose text would otherwise turn into markup.
 * @param {string} markdown
 * @param {number} bytes
 */
function fit(markdown, bytes) {
  if (Buffer.byteLength(markdown) <= bytes) return markdown;
  let [kept, pending, fence, size] = ['', '', '', FOLD_END.length + NOTICE.length];
  for (const line of markdown.split('\n')) {
    size += Buffer.byteLength(line) + 1;
    if (size > bytes) break;
    pending += `${line}\n`;
    if (!fence) fence = /^`{3,}/.exec(line)?.[0] ?? '';
    else if (line === fence) fence = '';
    if (!fence) [kept, pending] = [kept + pending, ''];
  }
  return kept + (/^<details>/m.test(kept) ? FOLD_END : '') + NOTICE;
}

module.exports = { fit };
