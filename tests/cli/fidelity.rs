//! What the model is told of a spec, and what the server then receives.
