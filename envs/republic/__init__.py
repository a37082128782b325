"""Republic's engine. Users reach it through `republic_v0`."""
