"""The values of data frames and numpy, as JSON has them."""

import math
import os
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NoReturn
from uuid import UUID


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"a request cannot hold a value of the type {type(value).__name__}")


def plain(value: Any, otherwise: Callable[[Any], object] = _refuse) -> Any:
    """Return what `json` can write. Every kind of missing value becomes None.

    Neither numpy nor pandas is imported, since a program that only sends requests need not wait
    for them.
    """
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return None if math.isnan(value) else str(value) if math.isinf(value) else value
        case Mapping():
            return {plain(key, str): plain(item, otherwise) for key, item in value.items()}
        case list() | tuple():
            return [plain(item, otherwise) for item in value]
        case set() | frozenset():
            return [plain(item, otherwise) for item in sorted(value, key=str)]
        case _ if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
            return None
        case datetime():
            return _timestamp(value)
        case date() | time():
            return value.isoformat()
        case Decimal() if value.is_nan():
            return None
        case Decimal() | UUID() | timedelta() | os.PathLike():
            return str(value)
        case _ if type(value).__module__.startswith("numpy"):
            return plain(_from_numpy(value), otherwise)
        # A row of a pandas frame.
        case _ if type(value).__name__ == "Series" and hasattr(value, "to_dict"):
            return plain(value.to_dict(), otherwise)
    return otherwise(value)


def _timestamp(moment: datetime) -> str:
    """As Jet shows one of a workbook or Parquet, which store a plain date as its midnight."""
    if moment.tzinfo is not None:
        return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return moment.isoformat().removesuffix("T00:00:00")


def _from_numpy(value: Any) -> object:
    if value.ndim > 0:
        return list(value)
    match value.dtype.kind:
        # In nanoseconds, `item` would give a bare count.
        case "M":
            return value.astype("datetime64[us]").item()
        case "m":
            return value.astype("timedelta64[us]").item()
        # Its own shortest digits, which widening would lengthen.
        case "f":
            return float(str(value))
    return value.item()
