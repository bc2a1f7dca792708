"""The exceptions, one for each kind of error."""


class Error(Exception):
    """The base class of this package's exceptions."""

    uri: str | None = None
    """The file that the error concerns, if known."""
    column: str | None = None
    """The column that the error concerns, if known. A nested column has a dotted name."""


class NotFoundError(Error, FileNotFoundError):
    """The file or directory does not exist."""


class AlreadyExistsError(Error, FileExistsError):
    """The target exists, and `mode` is "create"."""


class ConflictError(Error, OSError):
    """The file changed while it was in use, or the directory belongs to an unfinished job."""


class StorageError(Error, OSError):
    """The storage, or the producer of an Arrow stream, failed."""


class OutcomeUnknownError(Error, OSError):
    """A commit may or may not have happened."""


class InvalidRequestError(Error, ValueError):
    """An argument is invalid, such as the name of a column that does not exist."""


class SchemaMismatchError(Error, ValueError):
    """The data does not have the required schema, and cannot be converted to it losslessly."""


class CorruptError(Error, ValueError):
    """The file is corrupt, or is not in the expected format."""


class UnsupportedError(Error):
    """The format or the storage does not support a type, an option or an operation."""


class LimitExceededError(Error):
    """A documented limit, such as `memory_limit`, was exceeded."""


class CancelledError(Error):
    """The operation was cancelled."""


class InternalError(Error):
    """A bug in physio."""
