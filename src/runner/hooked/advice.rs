//! How each cause is mended, in the words of a runner's own language.

pub struct Advice {
    pub undo: &'static str,
    pub set_up: &'static str,
    pub timezone: &'static str,
    pub locale: &'static str,
    /// What may decide a random test, if that is not known more closely.
    pub generators: &'static str,
    pub randomness: &'static str,
    pub workers: &'static str,
}

pub const JAVASCRIPT: Advice = Advice {
    undo: "undo that in an afterEach",
    set_up: "give it a set-up of its own",
    timezone: "use UTC, or name the time zone",
    locale: "name the locale in the call",
    generators: "Math.random or crypto",
    randomness: "handle those values, or pass in a seeded source",
    workers: "Test files that run side by side share something; give each its own files, ports and data.",
};
