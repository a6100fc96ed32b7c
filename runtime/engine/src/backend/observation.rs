//! What a backend can tell `tenon doctor` about its own system.

/// The outcome of one check.
pub struct Observation {
    /// The check's name, in one word.
    pub check: &'static str,
    /// What was found.
    pub detail: String,
    /// Whether that is as it should be.
    pub health: Health,
}

/// How much an [`Observation`] matters.
pub enum Health {
    /// All is well.
    Good,
    /// It works, and could be better.
    Doubtful {
        /// What to do.
        fix: String,
    },
    /// Calls will fail.
    Bad {
        /// What to do.
        fix: String,
    },
}
