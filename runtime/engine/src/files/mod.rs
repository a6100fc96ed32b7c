//! The files on this machine that a call may read, and where it puts new ones.

mod folders;
mod format;
mod saved;
mod uploads;

pub use folders::Folders;
pub(crate) use format::Contents;
pub use format::SaveTo;
pub use saved::{Destination, SavedFile, shown_path, unwritable};
pub use uploads::Uploads;
