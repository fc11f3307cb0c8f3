"""The error raised for anything a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause."""
