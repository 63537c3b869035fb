// Reads the first argument of an injected call. Released files hold these forms, so they keep their meaning.
//
//   (23)                 a forced delay of 23 ms, as `inject` writes it
//   ("f<key>"), then ()  a forced delay that may be quiet, as `test` writes it
//   ("a<key>", value)    a wrapped value; the letter is a Kind, and `:23` after the key is the site's delay
//   (anything, value)    the body of an arrow function, after its forced delay
'use strict';

/** "Stored" is a promise kept in a field or an outer variable, which may have settled long ago. */
const Kind = {
  Forced: 'f',
  Await: 'a',
  AwaitStored: 'A',
  Then: 't',
  ThenStored: 'T',
  ForAwait: 'i',
  /** A promise that is delayed where it is made, since several wait for it. Perhaps none of them ever will. */
  Shared: 's',
  /** A promise that the program settles itself, as a lock does. No slowness can stretch it. */
  HandOff: 'h',
};

/** Opens the key of a delay that is written as a bare number. The keys of other sites are hexadecimal. */
const LITERAL_PREFIX = 'n';

/** @type {(key: string) => boolean} */
const isLiteral = (key) => key[0] === LITERAL_PREFIX;

/** @type {(tag: unknown) => import('./types').Tag} */
const readTag = (tag) => {
  const text = typeof tag === 'string' ? tag : Kind.Forced + LITERAL_PREFIX + tag + ':' + tag;
  const parts = text.slice(1).split(':');
  return { kind: text[0], key: parts[0], ms: parts[1] ? +parts[1] : void 0 };
};

module.exports = { Kind, isLiteral, readTag };
