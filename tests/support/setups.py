"""A set-up of our own, as QQ Junqi would save it."""

CELLS = [
    *(7, 11, 8, 12, 6),
    *(13, 0, 9, 0, 4),
    *(10, 4, 0, 13, 5),
    *(8, 0, 11, 0, 7),
    *(3, 9, 13, 10, 11),
    *(3, 2, 3, 12, 12),
]


def jql(swap=(0, 0), cells=CELLS):
    cells = list(cells)
    cells[swap[0]], cells[swap[1]] = cells[swap[1]], cells[swap[0]]
    return b"QQGame JQL File\0\x57\x04\0\0" + bytes(cells)
