//! An answer is whole, or says that it is not.
