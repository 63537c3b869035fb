// The shapes that the runtime and the Rust side agree on.

/** The schedule and the conditions of one run. `src/schedule` and `src/runner/plan.rs` write it. */
export interface Plan {
  seed: number;
  min: number;
  max: number;
  /** Percent of a slow site's calls that are delayed. */
  chance: number;
  /** How many delays may run at once; 0 for any number. */
  limit: number;
  /** Percent by which one call's delay may fall short of its site's. */
  spread: number;
  /** Wait out a delay even when nothing else is going on. */
  patient: boolean;
  /** End a delay just after the next timer. */
  step: boolean;
  /** Percent of sites that are slow, and the percents of the range that their delays lie between. */
  share: number;
  low: number;
  high: number;
  /** Site key to delay, for text that does not carry its own. */
  delays?: Record<string, number>;
  /** Site key to call (0 for all) to delay. When present, nothing else is delayed. */
  pins?: Record<string, Record<number, number>>;
  /** The path of the preload. */
  preload?: string;
  /** Where a page sends its events. */
  report?: string;
}

export interface RunPlan extends Plan {
  root: string;
  /** The folder for event files; absent in a debugging session. */
  events?: string;
  /** The project files whose lines can be named as the caller of something. */
  userFiles: string[];
  ignoredLines: Record<string, [first: number, last: number][]>;
  io: boolean;
  /** Whether any delay is to run, or to be counted. */
  injected: boolean;
  /** The runners that may be hooked; all if absent. */
  runners?: string[];
  /** Whether linters and the like are passed over, because our text trips them. */
  skipLinters?: boolean;
  /** Run only the tests that import these, if the runner can tell. */
  related?: string[];
  files?: string[];
  tests?: [file: string, name: string][];
  /** Whether `tests` is also the order to run them in. */
  ordered?: boolean;
  workers?: number;
  random?: number;
}
