"""The exceptions that kernsmith raises."""


class Error(Exception):
    """The base of all of kernsmith's exceptions."""

    __module__ = "kernsmith"


class InputError(Error, ValueError):
    """A value, shape, name, option or file's content cannot be used."""

    __module__ = "kernsmith"


class ArgumentError(InputError, TypeError):
    """An argument does not fit its parameter: by its type, range, device, layout or being read-only."""

    __module__ = "kernsmith"


class CompileError(Error):
    """A source or template was rejected. The message quotes its line, and `log` has all the compiler printed."""

    __module__ = "kernsmith"

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class DeviceError(Error, RuntimeError):
    """A device, driver or compiler is missing or cannot be used, or a kernel failed."""

    __module__ = "kernsmith"


class OutOfMemoryError(DeviceError, MemoryError):
    """An allocation failed."""

    __module__ = "kernsmith"


class FileError(Error, OSError):
    """A file could not be read or written."""

    __module__ = "kernsmith"


class MissingFileError(FileError, FileNotFoundError):
    """The `FileError` that `except FileNotFoundError` also catches."""
