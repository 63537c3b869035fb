// Printed from src/runner/protocol.rs by `UPDATE_PROTOCOL=1 cargo test --lib protocol`.

export type Version = 2;

/**
 * What the delay engine needs. Injected text carries one, for places that the preload cannot reach.
 */
export type Plan = {
/**
 * Site key to delay, for text that does not carry its own.
 */
delays?: { [key in string]: number },
/**
 * The path of the preload.
 */
preload?: string,
/**
 * Where a page sends its events.
 */
report?: string,
/**
 * Site key to call (0 for all) to milliseconds. When present, nothing else is delayed.
 */
pins?: { [key in string]: { [key in number]: number } },
/**
 * Leaves out the delays of timers and of plain values.
 */
realistic?: boolean, seed: number, min: number, max: number,
/**
 * Percent of sites that are slow.
 */
share: number,
/**
 * A slow site's delay lies between these percents of the range.
 */
low: number, high: number,
/**
 * Percent of a slow site's calls that are delayed.
 */
chance: number,
/**
 * Percent by which one call's delay may fall short of its site's.
 */
spread: number,
/**
 * How many delays may run at once; 0 for any number.
 */
limit: number,
/**
 * Wait out a delay even when nothing else is going on.
 */
patient: boolean,
/**
 * End a delay just after the next timer.
 */
step: boolean, };

/**
 * What the preload needs to know about one run.
 */
export type RunPlan = { protocol: Version, root: string,
/**
 * Whether any delay is to run, or to be counted.
 */
injected: boolean, io: boolean,
/**
 * The project files whose lines can be named as the caller of something.
 */
userFiles: Array<string>,
/**
 * Those of them that are tests or their helpers.
 */
testFiles: Array<string>,
/**
 * The first and last line of each stretch that the user asks us to leave alone.
 */
ignoredLines: { [key in string]: Array<[number, number]> },
/**
 * Whether linters and the like are passed over, because our text trips them.
 */
skipLinters: boolean,
/**
 * The pins are at the edges of a page, so the runner is hooked in a debugging session too.
 */
isAtTheEdges: boolean,
/**
 * The runners that may be hooked.
 */
hooks: Array<Hook>,
/**
 * Patterns for the names of every runner's packages, hooked or not.
 */
runnerPackages: Array<string>,
/**
 * The folder for event files; absent in a debugging session.
 */
events?: string, workers?: number, locale?: string, timezone?: string,
/**
 * Seeds `Math.random` and `crypto`.
 */
random?: number,
/**
 * Seeds that single generators get in place of `random`.
 */
generatorSeeds: { [key in string]: number },
/**
 * Present if stalls, the clock and streams are disturbed too.
 */
machine?: Machine, rareDraw?: RareDraw,
/**
 * How far the date is moved.
 */
dateShiftMs?: number,
/**
 * The date is far ahead and the user did not name it, so nothing may reach outside the copy.
 */
refusesOutside: boolean,
/**
 * The test files that reached outside the copy in the baseline. An empty name stands for code outside them all.
 * Absent until there is a baseline.
 */
outsideFiles?: Array<string>, coarseFileTimes: boolean,
/**
 * The worst machine that is tried is this many times slower than the usual one.
 */
worstMachine: number,
/**
 * The length of a seed's stalls.
 */
stallMs: number,
/**
 * The usual length of a hold at the edge of a page.
 */
pageDelayMs: number,
/**
 * The processor is slow once this file exists.
 */
slowsFrom?: string,
/**
 * In a job's first run, each process also tells what does not change, such as the files that it loads.
 */
isFirstRun: boolean, tries: Array<TestTries>,
/**
 * Each test of `tries` runs again and again in its process, with its idle sleeps skipped.
 */
warm: boolean,
/**
 * The runner waits for what a disturbed test has left running.
 */
settles: boolean,
/**
 * The keys of the sites at the entry of a function that some caller does not await.
 */
unawaitedSites: Array<string>,
/**
 * Absent in the user's own tree.
 */
copy?: CopyPlan,
/**
 * Site key to delay, for text that does not carry its own.
 */
delays?: { [key in string]: number },
/**
 * The path of the preload.
 */
preload?: string,
/**
 * Where a page sends its events.
 */
report?: string,
/**
 * Site key to call (0 for all) to milliseconds. When present, nothing else is delayed.
 */
pins?: { [key in string]: { [key in number]: number } },
/**
 * Leaves out the delays of timers and of plain values.
 */
realistic?: boolean, seed: number, min: number, max: number,
/**
 * Percent of sites that are slow.
 */
share: number,
/**
 * A slow site's delay lies between these percents of the range.
 */
low: number, high: number,
/**
 * Percent of a slow site's calls that are delayed.
 */
chance: number,
/**
 * Percent by which one call's delay may fall short of its site's.
 */
spread: number,
/**
 * How many delays may run at once; 0 for any number.
 */
limit: number,
/**
 * Wait out a delay even when nothing else is going on.
 */
patient: boolean,
/**
 * End a delay just after the next timer.
 */
step: boolean, files?: Array<string>,
/**
 * Each test's file and name.
 */
tests?: Array<[string, string]>,
/**
 * Whether `tests` is also the order to run them in.
 */
ordered: boolean, };

/**
 * When the preload calls a runner's file. `runtime/runners/index.cjs` says which export each field leads to.
 */
export type Hook = { name: string,
/**
 * Its file in `runtime/runners/`.
 */
file: string, programs: Array<Program>,
/**
 * The flag of Node's that starts it.
 */
nodeFlag: string | null, modules: Array<ModuleLoad>,
/**
 * Whether it must look into every other process and thread for itself.
 */
watches: boolean, };

/**
 * An entry script of a runner.
 */
export type Program = { package: string,
/**
 * A pattern for its whole path within the package.
 */
script: string, };

/**
 * A `require` that shows that a runner is in use.
 */
export type ModuleLoad = { request: string,
/**
 * The package that it must lead into.
 */
package: string, };

/**
 * One line of an event file, or of a page's messages.
 */
export type RuntimeEvent = { "e": "hello", protocol: number, } | { "e": "runner", name: string, directory: string, } | { "e": "script", manifest: string, } | { "e": "began", file: string, name: string,
/**
 * Microseconds on a clock that all processes share.
 */
at: number,
/**
 * Only in a warm run.
 */
execution?: number, } | { "e": "test" } & TestEnded | { "e": "tried" } & Execution | { "e": "file", file: string, ok: boolean, } | { "e": "fault" } & Fault | { "e": "uncaught", message: string, } | { "e": "exit", ok: boolean, } | { "e": "reach", key: string, } | { "e": "point", file: string, line: number, } | { "e": "function", key: string, name: string, } | { "e": "hold" } & Held | { "e": "moment" } & Traced | { "e": "chance" } & Offered | { "e": "more_chances" } & During | { "e": "near_a_limit" } & During | { "e": "busy", file?: string, } | { "e": "moved_date", file?: string, } | { "e": "outside",
/**
 * "connects to localhost:5432"
 */
what: string,
/**
 * It lies beyond this machine.
 */
isRemote?: boolean, file?: string, test?: string, execution?: number, } | { "e": "loaded", files: Array<string>, } | { "e": "generator", name: string, } | { "e": "locales", names: Array<string>, } | { "e": "note", text: string, } | { "e": "unfit", name: string, message: string, } | { "e": "edges" } | { "e": "edges_lost", message: string, } | { "e": "linter" } | { "e": "retries" } | { "e": "browser" } | { "e": "workers" } | { "e": "overlap" } | { "e": "random" } | { "e": "unseeded" } | { "e": "unknown_locale" } | { "e": "calendar" } | { "e": "file_times" } | { "e": "distorted" };

export type TestEnded = { file: string, name: string, status: Status, ms: number, message: string,
/**
 * The frames of a failure, one to a line.
 */
stack?: string, project?: string,
/**
 * The runner's time limit, if that is what failed it.
 */
timeLimitMs?: number,
/**
 * The file of the runner's own trace.
 */
recording?: string, };

/**
 * A failure outside any test.
 */
export type Fault = {
/**
 * Empty if it is not known.
 */
file: string, message: string, timeLimitMs?: number, };

export type Status = "pass" | "fail" | "skip";

/**
 * The file and the test that were running.
 */
export type During = { file?: string, test?: string, execution?: number, };

/**
 * A delay has begun.
 */
export type Held = { key: string, call: number, ms: number,
/**
 * The wait would have ended before the event loop turned.
 */
instant: boolean, unreal?: Unreal, caller?: Line, detail?: string, calledFrom?: Array<Line>, file?: string, test?: string, execution?: number, };

/**
 * One step in the order of a test's events.
 */
export type Traced = { what: Happening, key?: string, call?: number,
/**
 * Microseconds on a clock that all processes share.
 */
at: number, unreal?: Unreal,
/**
 * The length of a timer that this test set, and that fires only once.
 */
sleptMs?: number, detail?: string, calledFrom?: Array<Line>, file?: string, test?: string, execution?: number, };

export type Happening = "started" | "ended" | "fired" | "held" | "released" | "test_ended";

/**
 * A line of a project's file, from 1.
 */
export type Line = { file: string, line: number, };

/**
 * The sets of pins that one test gets, one for each execution.
 */
export type TestTries = { file: string, name: string, pins: Array<{ [key in string]: { [key in number]: number } }>,
/**
 * The other sets are tried even if the first breaks the test.
 */
hasOpening: boolean, };

/**
 * A pass through a point that could have gone another way.
 */
export type Offered = { key: string, call: number,
/**
 * In microseconds, on the clock of the moments.
 */
at: number,
/**
 * When its wait began, if it is the end of one.
 */
began?: number, instant?: boolean, unreal?: Unreal,
/**
 * It is the other end of an operation than the one that is usually slow.
 */
unusual?: boolean, timersMs: Array<number>, ms?: number, file?: string, test?: string, execution?: number, };

/**
 * One execution of a test in a warm run has ended.
 */
export type Execution = { execution: number, file: string, name: string, status: Status, ms: number, message: string,
/**
 * The frames of a failure, one to a line.
 */
stack?: string, project?: string,
/**
 * The runner's time limit, if that is what failed it.
 */
timeLimitMs?: number,
/**
 * The file of the runner's own trace.
 */
recording?: string, };

/**
 * The private copy that the run is made in.
 */
export type CopyPlan = {
/**
 * All that is in this folder goes with the job.
 */
folder: string, temp: string,
/**
 * The copy of `original`.
 */
tree: string, original: string,
/**
 * When it was begun, since 1970.
 */
madeMs: number, };

/**
 * Why no real machine could bring about a delay of a wait.
 */
export type Unreal = "late_timer" | "plain_value";

/**
 * With nothing set, the runtime only follows pins.
 */
export type Machine = { clock?: Phase,
/**
 * Which read of the date, from 1, is the first of the new second or day.
 */
crossingRead?: number, chunks?: Phase, };

export type RareDraw = {
/**
 * Which draw of each test, from 1.
 */
nth: number,
/**
 * At the top of its range, and not the bottom.
 */
high: boolean,
/**
 * Of several bytes, the last is the extreme one, and not the first.
 */
last: boolean,
/**
 * It is no extreme, and picks what its line picked before. Only draws by a line that has drawn are counted.
 */
same: boolean, };

export type Phase = "start" | "finish" | "overtaken" | "stall" | "before_timer" | "after_timer" | "next_ms" | "same_ms" | "early" | "new_second" | "new_day" | "merge" | "split" | "late_write" | "exit_first" | "late_start" | "emptied" | "teardown" | "in_turn" | "after_write" | "exact" | "real_second" | "port_taken" | "late_request" | "late_step" | "late_asset" | "late_answer" | "late_frame" | "page_stall" | "answer_lands" | "date" | "file_time" | "draw" | "load";
