"""When two texts are one value, spelled differently."""

import unicodedata


def folded(text: str) -> str:
    """The text whatever its case, spaces and Unicode form."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def both_shown(one: str, other: str) -> tuple[str, str]:
    """In quotes, and with escapes if they would look the same without."""
    look_the_same = unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
    show = ascii if look_the_same else repr
    return show(one), show(other)
