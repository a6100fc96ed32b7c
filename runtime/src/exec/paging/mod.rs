//! Results that come in pages.
//!
//! A tool with `paginate` gathers pages behind one cursor of Tenon's own (`configured`, `cursor`).
//! Any other tool keeps the API's arguments and replies. Its replies are read by convention
//! (`signs`, `further`), to say that one is only a page (`one_page`) or to get them all (`all_pages`).

mod all_pages;
mod configured;
mod cursor;
mod further;
mod link;
mod one_page;
mod rows;
mod signs;
mod walk;

pub(super) use all_pages::all_pages;
pub(super) use configured::{first_draft, gather};
pub(super) use one_page::note_further_pages;
