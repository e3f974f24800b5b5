"""Lists of one item a line, such as names or titles."""

MIN_ITEMS = 20


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def is_a_list(text: str) -> bool:
    """Short lines, nearly all different, with none of the marks of prose, verse or a program."""
    lines = text[:100_000].strip().split("\n")
    items = [line for line in lines if line.strip()]
    if len(items) < MIN_ITEMS:
        return False
    stanzas = "\n".join(line.strip() for line in lines).split("\n\n")
    several_lines = sum("\n" in stanza.strip() for stanza in stanzas)
    punctuated = sum(line[0].isspace() or line.rstrip()[-1] in '.,;:!?{}"”。、' for line in items)
    return (
        sum(map(len, items)) <= 40 * len(items)
        and len(set(items)) > len(items) / 2
        and punctuated <= len(items) / 5
        and several_lines <= max(len(items) / 50, 3)
    )
