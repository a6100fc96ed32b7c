//! Results that come in pages.
//!
//! A tool with `paginate` gathers pages behind one cursor of Tenon's own (`configured`).

mod configured;
mod cursor;
mod link;
mod rows;

pub(super) use configured::{first_draft, gather};
