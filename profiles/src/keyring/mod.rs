//! The OS keyring. It is opened for each use, since it may start, stop or be unlocked while a
//! server runs.

#[cfg_attr(any(target_os = "macos", windows), path = "native.rs")]
#[cfg_attr(not(any(target_os = "macos", windows)), path = "secret_service.rs")]
mod platform;

pub use platform::Keyring;

const SERVICE: &str = "tenon";
