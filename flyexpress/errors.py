"""Faults that a user can mend. Pages, REST and commands each show them in their own way."""


class InputError(Exception):
    """Bad input. The message is a sentence for the user: the cause, and the way out."""


class ConflictError(InputError):
    """Someone else changed the same thing first."""
