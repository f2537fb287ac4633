"""Reading a number that a user typed into a filter or an option."""

from flyexpress.errors import InputError

NO_BOUND = 10**18  # as much as a bigint surely holds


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
    bounds = f"from {least:g} to {most:g}" if most < NO_BOUND else f"of {least:g} or more"
    raise InputError(f'{name} "{text}" is not a {"whole " * whole}number {bounds}')
