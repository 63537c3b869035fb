// A `--reporter` of the user's replaces those of the config, so ours is given in the same way.
export default function Reporter() {
  return /** @type {any} */ (process)[Symbol.for('flake-monster.vitest')].reporter;
}
