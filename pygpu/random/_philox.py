"""The bit generator: a key, and how far along its sequence the draws have come."""

from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host
from pygpu._core import GPUArray

_WORD = 1 << 64
_POSITIONS = 1 << 62  # leaves room for any array before an int64 overflows


class _Sequence(NamedTuple):
    """Replaced as a whole, so that no draw pairs one state's key with another's position."""

    key: tuple[int, int]
    short_key: tuple[int]  # the key folded into one word, for every draw but "philox"
    position: np.ndarray[Any, Any]  # 0-d, and advanced by _core.draw


class Philox:
    """NumPy's Philox. Each element drawn takes one position, whatever its distribution.

    `seed` is None for fresh entropy, integers or a SeedSequence. One of NumPy's own generators
    serves too: the seed is then drawn from it.
    """

    def __init__(self, seed: Any = None, counter: Any = None, key: Any = None) -> None:
        if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
            source = seed if hasattr(seed, "bytes") else np.random.Generator(seed)
            seed = int.from_bytes(source.bytes(16), "little")
        host = np.random.Philox(on_host(seed), counter, key)
        self.seed_seq: Any = host.seed_seq
        words = host.state["state"]
        key, counter = (int.from_bytes(words[n].tobytes(), "little") for n in ("key", "counter"))
        self.state = {"bit_generator": "Philox", "key": key, "position": 4 * counter}

    @property
    def state(self) -> dict[str, Any]:
        """Plain integers, from which the sequence can be resumed on any device."""
        (low, high), _, position = self._sequence
        return {"bit_generator": "Philox", "key": high * _WORD + low, "position": int(position)}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict) or not {"key", "position"} <= state.keys():
            raise ValueError("the state must come from a pygpu.random generator")
        key, position = int(state["key"]), int(state["position"])
        if not (0 <= key < _WORD**2 and 0 <= position < _POSITIONS):
            raise ValueError("the key must be below 2**128 and the counter below 2**60")
        high, low = divmod(key, _WORD)
        short_key = (low ^ high * 0x9E3779B97F4A7C15) % _WORD
        self._sequence = _Sequence((low, high), (short_key,), np.array(position, np.int64))

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        return self.state, self.seed_seq

    def __setstate__(self, saved: tuple[dict[str, Any], Any]) -> None:
        self.state, self.seed_seq = saved

    def advance(self, delta: int) -> "Philox":
        """As in NumPy, skips the rest of the current block of four positions and `delta` more."""
        position = self._sequence.position
        now = int(position)
        skipped = -now % 4 + 4 * int(delta)
        if not 0 <= now + skipped < _POSITIONS:
            raise ValueError(f"advancing by {delta} takes the counter out of [0, 2**60)")
        position += skipped  # in one step, which keeps what others have drawn meanwhile
        return self

    def spawn(self, n_children: int) -> list["Philox"]:
        """Independent bit generators, with the keys that NumPy's would have."""
        if self.seed_seq is None:
            raise TypeError("a Philox made from a key cannot spawn; make it from a seed")
        return [Philox(seed) for seed in self.seed_seq.spawn(n_children)]

    def random_raw(self, size: Any = None) -> GPUArray:
        """The 64-bit words themselves."""
        return self._draw("philox", np.uint64, () if size is None else size)

    def _draw(self, operation: str, dtype: Any, shape: Any, *parameters: Any) -> GPUArray:
        key, short_key, position = self._sequence
        words = key if operation == "philox" else short_key
        return _core.draw(operation, dtype, shape, position, *words, *parameters)

    def _shuffled(self, shape: Any, length: int) -> GPUArray:
        """Permutations of range(length), end to end in C order. The last may be cut short."""
        return self._draw("shuffled", np.int64, shape, length)
