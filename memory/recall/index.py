"""One person's passages in memory: all that ranking needs, and none of the text."""

from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from memory.store import Row

if TYPE_CHECKING:
    import faiss

Array = NDArray[Any]

_SHARD = 16384  # vectors; one index would leave behind the memory that it outgrows
_PAUSE = 3600  # seconds of silence that end a sitting
_FIELDS = np.dtype(
    [
        *(("id", "i8"), ("item", "i8"), ("at", "f8"), ("length", "f4")),
        *((flag, "?") for flag in ("is_message", "outside", "asks", "tells_time")),
        *((link, "i4") for link in ("speaker", "before", "sitting")),
    ]
)


class Index:
    """It only grows; after a removal it is built anew. For one thread at a time."""

    def __init__(self, edition: int) -> None:
        self.edition = edition
        self.newest = (0, 0)  # its id and nonce
        self.embedded_to = 0
        self.columns = {name: np.empty(0, _FIELDS[name]) for name in _FIELDS.names or ()}
        self.speakers: dict[str, int] = {}
        self._latest: dict[str, tuple[int, float, int]] = {}  # by thread: place, time and sitting
        self._shards: list[faiss.Index] = []
        self._norms = array("f")

    def __len__(self) -> int:
        return len(self.columns["id"])

    def extend(self, rows: Sequence[Row]) -> None:
        fresh = [row for row in rows if row[0] > self.newest[0]]
        added = np.array([self._linked(*each) for each in enumerate(fresh, len(self))], _FIELDS)
        self.columns = {n: np.append(old, added[n]) for n, old in self.columns.items()}
        if fresh:
            self.newest = (fresh[-1]["id"], fresh[-1]["nonce"])

    def _linked(self, place: int, row: Row) -> tuple[object, ...]:
        *plain, speaker, thread, _ = row
        before, sitting = -1, place
        if row["is_message"]:
            latest = self._latest.get(thread)
            if latest and abs(row["at"] - latest[1]) <= _PAUSE:
                before, _, sitting = latest
            self._latest[thread] = place, row["at"], sitting
        return *plain, self.speakers.setdefault(speaker, len(self.speakers)), before, sitting

    def extend_vectors(self, rows: Sequence[Row]) -> None:
        """In the order of their passages."""
        if not (fresh := [vector for passage, vector in rows if passage > self.embedded_to]):
            return
        vectors = np.frombuffer(b"".join(fresh), np.int8).reshape(len(fresh), -1).astype("f")
        if not self._shards or self._shards[-1].ntotal >= _SHARD:
            self._shards.append(_new_shard(vectors.shape[1]))
        _use_one_thread()
        self._shards[-1].add(vectors)
        self._norms.frombytes(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).tobytes())
        self.embedded_to = rows[-1][0]

    def cosines(self, vector: bytes) -> Array:
        """With each passage that has been embedded, which are the first so many."""
        query = np.frombuffer(vector, np.int8).astype("f")
        products, start = np.empty(len(self._norms), "f"), 0
        _use_one_thread()
        for shard in self._shards:
            _, found, places = shard.range_search(query[None], -np.inf)
            products[start + places] = found
            start += shard.ntotal
        return np.asarray(products / np.array(self._norms) / np.linalg.norm(query))

    def places(self, ids: str) -> Array:
        """Of passages, given as ids between commas. Those that it lacks are left out."""
        wanted, held = np.fromstring(ids, np.int64, sep=","), self.columns["id"]
        places = np.searchsorted(held, wanted).clip(max=len(held) - 1)
        return np.asarray(places[held[places] == wanted])


def _new_shard(width: int) -> "faiss.Index":
    """An inverted file of one list: exact like the flat index, but far quicker at range search."""
    import faiss

    centre, kind = faiss.IndexFlatIP(width), faiss.ScalarQuantizer.QT_8bit_direct_signed
    centre.add(np.ones((1, width), "f"))
    shard = faiss.IndexIVFScalarQuantizer(centre, width, 1, kind, faiss.METRIC_INNER_PRODUCT, False)
    shard.is_trained = True
    return shard


def _use_one_thread() -> None:
    """More would only spin. OpenMP keeps this setting for each calling thread."""
    import faiss

    faiss.omp_set_num_threads(1)
