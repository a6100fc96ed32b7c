//! Scripts: the model's own, and a connector's.
