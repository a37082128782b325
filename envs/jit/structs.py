"""Fixed-size records declared as annotated classes, so that mypy checks their field names."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np

from hiddenranks._common.arrays import Array

# Signed throughout: Numba turns a mix of signed and unsigned integers into floats.
Int8: TypeAlias = Annotated[int, np.int8]
Int16: TypeAlias = Annotated[int, np.int16]
Int32: TypeAlias = Annotated[int, np.int32]
Int64: TypeAlias = Annotated[int, np.int64]
Float: TypeAlias = Annotated[float, np.float32]
Bool: TypeAlias = Annotated[bool, np.bool_]

WORD = 64  # bits
ACTION_WORDS = 6
MOST_ACTIONS = WORD * ACTION_WORDS  # in any game, since the legal ones are a set of bits
MOST_SEATS = 6  # in any game, since winners are stored as the bits of a byte
NOBODY = -1


class Record:
    """A field is a scalar alias, another `Record`, or `Annotated[Array, element, *shape]`."""


def dtype_of(record: type[Record], swaps: Mapping[type, type] | None = None) -> np.dtype[Any]:
    """`swaps` has the element types to use in place of those that are declared."""
    return _with_attributes(_aligned(record, swaps or {}))


def _aligned(record: type[Record], swaps: Mapping[type, type]) -> np.dtype[Any]:
    fields = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        element, *shape = get_args(hint)[1:] if get_origin(hint) is Annotated else (hint,)
        element = swaps.get(element, element)
        dtype = _aligned(element, swaps) if issubclass(element, Record) else element
        fields.append((name, dtype, tuple(shape)))
    return np.dtype(fields, align=True)


def _with_attributes(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same layout as `np.record`s, which forget their alignment and so cannot come first."""
    if dtype.subdtype:
        return np.dtype((_with_attributes(dtype.base), dtype.shape))
    if not dtype.fields:
        return dtype
    layout: Any = {
        "names": list(dtype.fields),
        "formats": [_with_attributes(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
    }
    return np.dtype((np.record, np.dtype(layout, align=True)))


class PublicRecord(Record):
    """What every game's public record starts with."""

    ending: Int8  # 0 while the game goes on, then 1 + an index into the game's endings
    winners: Int8  # a bit for each seat; a draw is a win shared by all


class StateRecord(Record):
    """What every game's state starts with. It adds `rules`, `public`, `seats` and its secrets."""

    legal: Annotated[Array, np.int64, ACTION_WORDS]  # the actor's legal actions, as bits
    stream: Int64  # with `episode`, decides the deal
    episode: Int64
    random_actions: Int64  # a counter that keys them, apart from the deals
    id: Int64  # tells this game from every other, and plays no part in it
    # Each seat's private key, from which its agent draws. It says nothing of the deal.
    keys: Annotated[Array, np.int32, MOST_SEATS]
    actor: Int8  # NOBODY once the game is over


class Fields:
    """A record for Python to read, as plain numbers, many times quicker than NumPy's own."""

    def __init__(self, record: Any) -> None:
        self._record = record

    def __getattr__(self, name: str) -> Any:
        value = np.void.__getitem__(self._record, name)
        if value.dtype.names:
            value = [*map(Fields, value)] if value.ndim else Fields(value)
        elif not value.ndim:
            value = value.item()
        setattr(self, name, value)
        return value
