//! Settings as they may be shown.

use indexmap::IndexMap;
use tenon_bundle::text::{MASK, masked_setting, masked_url};

/// The URL without its user and password, and with the secrets in its query masked. A path, which
/// has neither, is left as it is.
pub fn public_url(text: &str) -> String {
    masked_url(text).replacen(&format!("://{MASK}@"), "://", 1)
}

/// A proxy's address, which needs no scheme, without its user and password.
pub fn public_proxy(proxy: &str) -> String {
    proxy.rsplit('@').next().unwrap_or_default().to_owned()
}

/// The variables, with their secrets masked.
pub fn public_vars(vars: &IndexMap<String, String>) -> IndexMap<&str, String> {
    vars.iter()
        .map(|(name, value)| (name.as_str(), public_url(&masked_setting(name, value))))
        .collect()
}
