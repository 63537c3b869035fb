// Names a request by what stays the same from run to run. The name goes into pins, so it holds no query and no id.
'use strict';

const CHANGING = [
  // An id of any usual kind, as a whole part of the path.
  /(?<=\/)(?=[^/.]*\d)(\d+|[\w-]{8,})(?=\/|$)/g,
  // The hash that a bundler gives a chunk.
  /(?<=[-./])(?=[\w-]*[\dA-Z])\w{8,}(?=\.\w+$)/g,
  /(?<=-)(?=[\w-]*[\dA-Z])[\w-]{8}(?=\.\w+$)/g,
  /[^\w./*~-]+/g,
];
const LONGEST = 100;

/** @type {(method: string, pathname: string) => string} */
const nameOf = (method, pathname) => `${method} ${CHANGING.reduce((path, part) => path.replace(part, '*'), pathname)}`.slice(0, LONGEST);

/** Whether an answer to `request` that comes after that to `later` may be out of date. @type {(request: { name: string, method: string }, later: { name: string, method: string }) => boolean} */
const isOutdatedBy = (request, later) => later.name === request.name || (request.method === 'GET' && later.method !== 'GET');

module.exports = { isOutdatedBy, nameOf };
