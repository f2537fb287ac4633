"""Reading a number that a user typed into a filter or an option."""

from flyexpress.errors import InputError


def parse_number(name: str, given: object, least: float, most: float, *, whole: bool = False) -> float | None:
    """None when it is left empty."""
    text = "" if given is None else str(given).strip()
    if not text:
        return None
    try:
        number = int(text) if whole else float(text.replace(",", "."))
        if least <= number <= most:
            return number
    except ValueError:
        pass
    raise InputError(f'{name} "{text}" is not a {"whole " * whole}number from {least:g} to {most:g}')
