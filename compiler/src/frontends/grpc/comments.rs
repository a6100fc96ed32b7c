//! The comment and the position of each definition, which descriptors keep apart from it.

use std::collections::HashMap;

use prost_reflect::{DescriptorPool, FileDescriptor, prost_types::source_code_info::Location};

use crate::prose::plain_text;

/// By the index of the file, and the path of the definition in it.
pub struct Comments<'p>(HashMap<(usize, &'p [i32]), &'p Location>);

/// A place in a `.proto` file, counted from zero.
#[derive(Clone, Copy, Default)]
pub struct ProtoPosition {
    pub line: usize,
    pub column: usize,
}

impl<'p> Comments<'p> {
    pub fn of(pool: &'p DescriptorPool) -> Self {
        let mut locations = HashMap::new();
        for (index, file) in pool.file_descriptor_protos().enumerate() {
            let Some(info) = &file.source_code_info else {
                continue;
            };
            for location in &info.location {
                locations.insert((index, location.path.as_slice()), location);
            }
        }
        Self(locations)
    }

    pub fn text(&self, file: &FileDescriptor, path: &[i32], limit: usize) -> String {
        let Some(location) = self.0.get(&(file.index(), path)) else {
            return String::new();
        };
        let comment = match &location.leading_comments {
            Some(leading) => leading,
            None => location.trailing_comments(),
        };
        let mut text = String::new();
        for line in comment.lines() {
            // `/**` and `///` leave their last mark behind.
            text.extend([line.trim_start_matches(['*', '/']), "\n"]);
        }
        plain_text(&text, limit)
    }

    pub fn position(&self, file: &FileDescriptor, path: &[i32]) -> ProtoPosition {
        match self.0.get(&(file.index(), path)) {
            Some(location) => ProtoPosition::start_of(location),
            None => ProtoPosition::default(),
        }
    }
}

impl ProtoPosition {
    pub fn start_of(location: &Location) -> Self {
        let [line, column, ..] = location.span[..] else {
            return Self::default();
        };
        Self {
            line: usize::try_from(line).unwrap_or(0),
            column: usize::try_from(column).unwrap_or(0),
        }
    }
}
