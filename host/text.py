"""Text that comes from other people."""


def printable(text: str) -> str:
    """With nothing that a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in text)
