//! Runs JavaScript that can do nothing but call tools.
