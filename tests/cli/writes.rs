//! A write is sent once, and only past its guards.
