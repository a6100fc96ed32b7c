//! Tools, results and failures in MCP's shapes.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, ResourceContents, Tool, ToolAnnotations},
};
use serde_json::{Value, json};
use tenon_bundle::{Effect, ErrorCode};
use tenon_engine::{Block, Failure, Listed, Output};

/// All four hints are sent, since an absent `destructiveHint` means true.
pub(super) fn tool(listed: Listed) -> Tool {
    let hints = ToolAnnotations::from_raw(
        None,
        Some(listed.effect == Effect::Read),
        Some(listed.effect == Effect::Destructive),
        Some(listed.idempotent),
        Some(true),
    );
    let definition = listed.definition;
    let mut tool = Tool::new(listed.name, definition.description, definition.input_schema);
    tool.output_schema = definition.output_schema.map(Arc::new);
    tool.with_annotations(hints)
}

/// A tool exactly as `tools/list` gives it.
pub fn tool_json(listed: Listed) -> Value {
    json!(tool(listed))
}

pub(super) fn success(output: Output) -> CallToolResult {
    let mut blocks = vec![content(output.first)];
    if let Some(note) = output.note {
        blocks.push(ContentBlock::text(note.to_string()));
    }
    let mut result = CallToolResult::success(blocks);
    result.structured_content = output.structured;
    result
}

/// A failure for the model to read.
pub(super) fn tool_error(failure: &Failure) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(failure.to_json().to_string())])
}

/// A failure for the client itself.
pub(super) fn protocol_error(failure: &Failure) -> ErrorData {
    let message = format!("{}. {}", failure.message, failure.recovery_hint());
    if failure.code == ErrorCode::ValidationError {
        ErrorData::invalid_params(message, None)
    } else {
        ErrorData::internal_error(message, None)
    }
}

fn content(block: Block) -> ContentBlock {
    match block {
        Block::Text(text) => ContentBlock::text(text),
        Block::Image { media_type, base64 } => ContentBlock::image(base64, media_type),
        Block::File { media_type, base64 } => {
            let contents = ResourceContents::blob(base64, "tenon://reply");
            ContentBlock::resource(contents.with_mime_type(media_type))
        }
    }
}

/// Text as it is, and a file as MCP's JSON for it.
pub fn block_text(block: Block) -> String {
    match block {
        Block::Text(text) => text,
        file => json!(content(file)).to_string(),
    }
}
