//! The stable code of every diagnostic, and how serious it is.

use serde::Serialize;

/// How serious a diagnostic is, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// There is no bundle.
    Error,
    /// Something was mended or lost; `--strict` fails.
    Warning,
    /// Legal, but worth knowing.
    Note,
}

macro_rules! codes {
    ($($severity:ident { $($code:ident = $name:literal,)* })*) => {
        /// The kind of a diagnostic. Its name is stable, and `allow` takes it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum Code {
            $($(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $code,)*)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$($(Self::$code,)*)*];

            /// The name that is printed.
            pub fn as_str(self) -> &'static str {
                match self { $($(Self::$code => $name,)*)* }
            }

            /// How serious a diagnostic of this kind is, unless it says otherwise.
            pub fn severity(self) -> Severity {
                match self { $($(Self::$code => Severity::$severity,)*)* }
            }
        }
    };
}

codes! {
    Error {
        Unreadable = "unreadable",
        Syntax = "syntax",
        LimitExceeded = "limit-exceeded",
        NotASpec = "not-a-spec",
        DigestMismatch = "digest-mismatch",
        InvalidOverlay = "invalid-overlay",
        NewerFormat = "newer-format",
        UnknownKey = "unknown-key",
        InvalidValue = "invalid-value",
        InvalidExpression = "invalid-expression",
        InvalidScript = "invalid-script",
        InvalidTemplate = "invalid-template",
        UnknownOperation = "unknown-operation",
        UnknownTarget = "unknown-target",
        UnknownRoot = "unknown-root",
        ConflictingTarget = "conflicting-target",
        MissingInput = "missing-input",
        MissingImport = "missing-import",
        InvalidDocument = "invalid-document",
    }
    Warning {
        UnknownOutputField = "unknown-output-field",
        SuspectMapping = "suspect-mapping",
        UnusedFilter = "unused-filter",
        UnusedOverlay = "unused-overlay",
        DuplicateKey = "duplicate-key",
        StrayCharacter = "stray-character",
        DuplicateOperationId = "duplicate-operation-id",
        DanglingRef = "dangling-ref",
        RefCycle = "ref-cycle",
        RefOutsideRoot = "ref-outside-root",
        InvalidOperation = "invalid-operation",
        UnsupportedOperation = "unsupported-operation",
        InvalidParameter = "invalid-parameter",
        InvalidSchema = "invalid-schema",
        InvalidServer = "invalid-server",
        UndeclaredPathVariable = "undeclared-path-variable",
        IrregularPath = "irregular-path",
        BodyOnRead = "body-on-read",
        UndefinedSecurityScheme = "undefined-security-scheme",
        UnknownType = "unknown-type",
        UnsupportedPattern = "unsupported-pattern",
        MissingOptionImport = "missing-option-import",
        ScriptNotRun = "script-not-run",
        OtherHost = "other-host",
    }
    Note {
        MissingOperationId = "missing-operation-id",
        WildcardMediaType = "wildcard-media-type",
        UnsupportedSecurityScheme = "unsupported-security-scheme",
        NoServer = "no-server",
        NoOperations = "no-operations",
        StreamingOperation = "streaming-operation",
        Environment = "environment",
    }
}
