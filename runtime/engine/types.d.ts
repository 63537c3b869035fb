// The shapes that the engine's modules share.

import type { Origin } from '../host/origin.cjs';
import type { Held, Plan, RuntimeEvent } from '../protocol';

export type { Plan };

/** A global object: Node's, a sandbox's, a page's or a worker's. */
export type Realm = Omit<typeof globalThis, 'WebSocket'> & {
  WebSocket?: new (address: string) => Socket;
  'flake-monster[jt92-se2j!]'?: Engine;
};

export interface Socket {
  readyState: number;
  send(text: string): void;
}

/** `setTimeout`, with the marks that mocking libraries leave on it. */
export type Timer = { name: string } & Partial<Record<'clock' | '_isMockFunction' | 'isSinonProxy' | 'mock' | 'and', unknown>>;

export interface Tag {
  kind: string;
  key: string;
  /** The site's delay, if the text carries it. */
  ms?: number;
}

export interface Tagged {
  kind: string;
  site: Site;
}

export interface Site {
  key: string;
  hash: number;
  /** The longest that one pass waits. */
  ms: number;
  calls: number;
  /** Milliseconds charged to it in this test. */
  spent: number;
  /** Its delays run on Node's real timers, so fake ones do not stop them. */
  isRealIo?: boolean;
}

/** One pass through a site. */
export interface Pass {
  call: number;
  ms: number;
  forced?: boolean;
  unreal?: Held['unreal'];
  /** The key of its pin, where that is not its site's. */
  key?: string;
  /** A mock answered on the next turn. */
  isMocked?: boolean;
  /** In microseconds, on the clock of the trace. */
  began?: number;
  /** The test, or the stretch between tests, in which it began. */
  stretch?: object;
  origin?: Origin;
}

export interface Hold extends Held {
  e: 'hold';
  /** It lasts its whole length, whatever else is going on. */
  exact: boolean;
  origin?: Origin;
  forced?: boolean;
}

export interface Host {
  now(): number;
  /** Whether the time budget has room for another delay. */
  allows(): boolean;
  log(event: RuntimeEvent): void;
  /** The user's code is at a site. Only Node's host keeps a trace. */
  passed?: (site: Site, pass: Pass) => void;
  /** What a wait is for has ended, and any delay comes next. The host may know better whether it was an operation, and a real one. */
  ended?: (wait: Wait, promise: object, seemsAnOperation: boolean, instant: boolean) => boolean;
  /** Calls `done` once the pending microtasks have run. */
  drain(done: () => void): void;
  wait(hold: Hold, done: (waited: number) => void): void;
}

export interface Context {
  /** The realm that built the engine. */
  realm: Realm;
  plan: Plan;
  host: Host;
  timersAreFake(): boolean;
}

export interface Sites {
  /** The site with this key. A new one draws by `name`, and is reported as reached unless that is empty. */
  get(key: string, ms: number, name: string): Site;
  /** Counts a call; nothing if the site must stay out of the way. */
  pass(site: Site, forced?: boolean, origin?: Origin): Pass | undefined;
  /** Starts the call counts and budgets again, for a new test. */
  reset(): void;
}

export interface Pauses {
  /** Calls `done` after the pass's delay, or at once if it gets none. True if it waits. */
  start(site: Site, pass: Pass, instant: boolean, done: () => void): boolean;
  reset(): void;
}

export interface Moment {
  turn: number;
  resumes: number;
}

export interface Turns {
  now(): Moment;
  /** Notes that the user's code is continuing after a wait. */
  resumed(): void;
  isSameTurn(moment: Moment): boolean;
  /** Whether the user's code has continued after a wait since `moment`, and last did so in this turn. */
  justResumed(moment: Moment): boolean;
}

export interface Parts {
  sites: Sites;
  pauses: Pauses;
  turns: Turns;
}

export interface Wait {
  site: Site;
  kind: string;
  pass: Pass;
}

export interface Gate {
  promise: Promise<unknown>;
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** Gives what the user's code is to wait for in place of `value`. */
export type Watch = (site: Site, kind: string, value: unknown) => unknown;

export interface Engine extends Parts {
  /** The global object of the code under test. */
  realm: Realm;
  /** Handles one injected call. Files injected by any release call this, so its signature is fixed. */
  visit(realm: Realm, tag: unknown, rest: unknown[]): unknown;
}

declare global {
  /** Stands for the plan, in `entry.cjs`. */
  const __FlakeMonsterPlan__: Plan;
}
