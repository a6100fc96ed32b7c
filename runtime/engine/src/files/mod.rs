//! The files on this machine that a call may read, and where it puts new ones.

mod saved;
mod uploads;

pub use saved::{Destination, SavedFile, unwritable};
pub use uploads::Uploads;
