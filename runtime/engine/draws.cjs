// Numbers that depend only on a seed and a name. They are part of what a released seed means.
'use strict';

/** The 32-bit prime of the FNV hash. */
const FNV_PRIME = 16777619;
/** 2^32 divided by the golden ratio: steps of this size spread evenly over 32 bits. */
const GOLDEN_STEP = 2654435769;
/** The two multipliers of MurmurHash3's final mix. */
const FIRST_MIX = 2246822507;
const SECOND_MIX = 3266489909;
/** 2^32. */
const UINT32_COUNT = 4294967296;

/** @type {(math: Math, seed: number, name: string) => number} */
const hashName = (math, seed, name) => {
  let hash = seed;
  for (let at = 0; at < name.length; at++) hash = math.imul(hash ^ name.charCodeAt(at), FNV_PRIME);
  return hash;
};

/** The number at `index` in the sequence of `hash`, in [0, 1). @type {(math: Math, hash: number, index: number) => number} */
const draw = (math, hash, index) => {
  let bits = hash + math.imul(index, GOLDEN_STEP);
  bits = math.imul(bits ^ (bits >>> 16), FIRST_MIX);
  bits = math.imul(bits ^ (bits >>> 13), SECOND_MIX);
  return ((bits ^ (bits >>> 16)) >>> 0) / UINT32_COUNT;
};

module.exports = { draw, hashName };
