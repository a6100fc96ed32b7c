//! The comment and the position of each definition, which descriptors keep apart from it.

use std::collections::HashMap;

use prost_reflect::{DescriptorPool, FileDescriptor, prost_types::source_code_info::Location};

use crate::prose::plain_text;

/// By the index of the file, and the path of the definition in it.
pub struct Comments<'p>(HashMap<(usize, &'p [i32]), &'p Location>);

impl<'p> Comments<'p> {
    pub fn of(pool: &'p DescriptorPool) -> Self {
        let files = pool.file_descriptor_protos().enumerate();
        let locations = files.flat_map(|(index, file)| {
            let all = file.source_code_info.iter().flat_map(|info| &info.location);
            all.map(move |location| ((index, location.path.as_slice()), location))
        });
        Self(locations.collect())
    }

    pub fn text(&self, file: &FileDescriptor, path: &[i32], limit: usize) -> String {
        let comment = self.0.get(&(file.index(), path)).and_then(|location| {
            location
                .leading_comments
                .as_deref()
                .or(location.trailing_comments.as_deref())
        });
        // `/**` and `///` leave their last mark behind.
        let lines = comment
            .unwrap_or_default()
            .lines()
            .map(|line| line.trim_start_matches(['*', '/']));
        plain_text(&lines.collect::<Vec<_>>().join("\n"), limit)
    }

    pub fn position(&self, file: &FileDescriptor, path: &[i32]) -> (usize, usize) {
        self.0
            .get(&(file.index(), path))
            .map_or((0, 0), |location| start_of(location))
    }
}

/// The line and the column, both from zero.
pub fn start_of(location: &Location) -> (usize, usize) {
    let part = |index: usize| {
        location
            .span
            .get(index)
            .and_then(|at| usize::try_from(*at).ok())
            .unwrap_or(0)
    };
    (part(0), part(1))
}
