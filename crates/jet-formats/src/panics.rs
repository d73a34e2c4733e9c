//! Keeps a library's panic on a damaged file from ending the run.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::faults::unusable;

thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });

/// Runs a reader of the format `what`, which must not be used again if it fails.
pub fn contain<T>(what: &str, read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match IS_EXPECTED.get() {
            true => tracing::debug!("{panic}"),
            false => report(panic),
        }));
    });
    let before = IS_EXPECTED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_EXPECTED.set(before);
    result.unwrap_or_else(|_| Err(unusable(format!("it is a damaged {what}"))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_the_files_error() {
        let error = super::contain::<()>("workbook", || panic!("out of bounds")).unwrap_err();
        assert_eq!(error.to_string(), "it is a damaged workbook");
        assert!(!super::IS_EXPECTED.get());
    }
}
