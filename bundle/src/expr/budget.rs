//! What one evaluation may spend. Everything is charged before it is done or allocated.
//!
//! A fixed allowance covers small inputs. The input is measured only once that is spent, and then
//! buys more in proportion to its size. Memory that is freed is not given back: that keeps the
//! account simple, and bounds the time spent on allocating too.

use std::cell::{Cell, OnceCell};

use serde_json::Value;

use super::ExprError;

const BASE_STEPS: usize = 10_000_000;
const INPUT_BYTES_PER_STEP: usize = 4;
const BASE_BYTES: usize = 64 << 20;
const BYTES_PER_INPUT_BYTE: usize = 3;
/// Comparing or scanning this much text takes about as long as evaluating one node.
const TEXT_BYTES_PER_STEP: usize = 16;

/// What an object's entry takes, besides its key's text and its value.
pub(super) const ENTRY_BYTES: usize = 48;

pub(super) struct Budget<'a> {
    input: &'a Value,
    input_bytes: OnceCell<usize>,
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

impl<'a> Budget<'a> {
    pub fn new(input: &'a Value) -> Self {
        Self {
            input,
            input_bytes: OnceCell::new(),
            steps: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    /// Charges for visiting so many nodes or values.
    pub fn work(&self, steps: usize) -> Result<(), ExprError> {
        let spent = self.steps.get().saturating_add(steps);
        self.steps.set(spent);
        if spent > BASE_STEPS && spent - BASE_STEPS > self.input_bytes() / INPUT_BYTES_PER_STEP {
            return Err(ExprError::TooMuchWork);
        }
        Ok(())
    }

    /// Charges for reading so many bytes.
    pub fn scan(&self, bytes: usize) -> Result<(), ExprError> {
        self.work(1 + bytes / TEXT_BYTES_PER_STEP)
    }

    /// Charges for memory that is about to be allocated.
    pub fn allocate(&self, bytes: usize) -> Result<(), ExprError> {
        self.require_room(bytes)?;
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        Ok(())
    }

    /// Fails unless so much could still be allocated.
    pub fn require_room(&self, bytes: usize) -> Result<(), ExprError> {
        let needed = self.bytes.get().saturating_add(bytes);
        if needed <= BASE_BYTES {
            return Ok(());
        }
        let allowed = BASE_BYTES + self.input_bytes() * BYTES_PER_INPUT_BYTE;
        if needed > allowed {
            return Err(ExprError::TooMuchData(allowed >> 20));
        }
        Ok(())
    }

    fn input_bytes(&self) -> usize {
        *self.input_bytes.get_or_init(|| memory_of(self.input))
    }
}

/// About how many bytes `value` takes as a tree.
pub(super) fn memory_of(value: &Value) -> usize {
    let mut bytes = size_of::<Value>();
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Number(number) => bytes += number.as_str().len(),
        Value::String(text) => bytes += text.len(),
        Value::Array(items) => bytes += items.iter().map(memory_of).sum::<usize>(),
        Value::Object(fields) => {
            for (key, field) in fields {
                bytes += ENTRY_BYTES + key.len() + memory_of(field);
            }
        }
    }
    bytes
}
