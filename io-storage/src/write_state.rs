//! Enforces the call order of a `StagedFile`.

use io_api::{Error, Result};

/// The state of a staged file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteState {
    Empty,
    Started,
    /// An operation failed, so the content is undefined and must not be published.
    Failed,
}

impl WriteState {
    /// Runs `step`, unless an earlier one failed.
    pub(crate) fn run_step(&mut self, step: impl FnOnce() -> Result<()>) -> Result<()> {
        if std::mem::replace(self, Self::Failed) == Self::Failed {
            return Err(Error::invalid_request("an earlier write to this file failed"));
        }
        step()?;
        *self = Self::Started;
        Ok(())
    }

    /// Runs `copy_prefix` on `base`, the existing file that a write under
    /// `Precondition::IfUnchanged` replaces. Fails if `base` is `None` or this is not the first
    /// step.
    pub(crate) fn keep_prefix<T>(
        &mut self,
        base: Option<T>,
        copy_prefix: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        let base = base.filter(|_| *self == Self::Empty);
        self.run_step(|| {
            let message =
                "keep_prefix must be the first call, and requires Precondition::IfUnchanged";
            copy_prefix(base.ok_or_else(|| Error::invalid_request(message))?)
        })
    }
}
