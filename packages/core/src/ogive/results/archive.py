"""Writes plain state to a file, and reads it back. docs/saving.md describes the format."""

import functools
import io
import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ogive.arrays import Array
from ogive.errors import FileError
from ogive.results.codec import decode, encode
from ogive.results.migrations import FORMAT


def write(state: dict[str, Any], path: Path) -> None:
    arrays: list[Array] = []
    encoded = encode(state, arrays)
    header = {"format": FORMAT, "checksum": checksum(arrays), "state": encoded}
    text = json.dumps(header, allow_nan=False).encode()
    target = path.resolve()
    check_target(target)
    # Written beside the target and then renamed, so that a failure leaves an older file whole.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            np.savez(file, *arrays, header=np.frombuffer(text, np.uint8))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_target(target: Path) -> None:
    """A rename asks leave of the folder alone, and would replace whatever has the name."""
    if not target.parent.is_dir():
        raise FileError(f"Cannot save to {target}: the folder {target.parent} does not exist.")
    if not target.exists():
        return
    if not target.is_file():
        what = "a folder" if target.is_dir() else "not an ordinary file"
        raise FileError(f"Cannot save to {target}: it is {what}.")
    if not target.stat().st_mode & 0o222:
        raise FileError(f"Cannot save to {target}: it is read-only.")
    # The permission to write may be another user's.
    target.open("ab").close()


def read(file: BinaryIO) -> tuple[dict[str, Any], int]:
    """The state, and the number of its format."""
    with zipfile.ZipFile(file) as archive:
        header = json.loads(member(archive, "header").tobytes())
        if header["format"] > FORMAT:
            raise FileError(
                f"{file.name} has format {header['format']}, and this ogive reads formats up to "
                f"{FORMAT}. Upgrade ogive to open it."
            )
        count = sum(name.startswith("arr_") for name in archive.namelist())
        arrays = [member(archive, f"arr_{number}") for number in range(count)]
    if header["format"] > 1 and header["checksum"] != checksum(arrays):
        raise ValueError("The arrays are not those that were saved.")
    return decode(header["state"], arrays), header["format"]


def member(archive: zipfile.ZipFile, name: str) -> Array:
    # A zip member is checked only when read to its end, which np.load does not do if the damage
    # has made the array's shape smaller.
    return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def checksum(arrays: list[Array]) -> int:
    """Ties the arrays to the header, as the zip's own checksums of single members cannot."""
    pieces = (piece for a in arrays for piece in (f"{a.dtype.str}{a.shape}".encode(), a.tobytes()))
    return functools.reduce(lambda total, piece: zlib.crc32(piece, total), pieces, 0)
