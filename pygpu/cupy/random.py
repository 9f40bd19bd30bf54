"""cupy.random. The numbers are pygpu's, which differ from cuRAND's for the same seed."""

from pygpu import random as _random
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import sampling as _sampling
from pygpu._peers.cupy.sampling import (
    XORWOW, BitGenerator, MRG32k3a, Philox4x3210, RandomState, get_random_state, reset_states,
    set_random_state,
)  # fmt: skip

globals().update(
    (name, getattr(_sampling.shared, getattr(_random, name).__name__))
    for name in _random.__all__
    if hasattr(getattr(_random, name), "__self__")
)
default_rng = _mirrors.mirror(_sampling.default_rng)
_mirrors.mirror_module(__name__, "pygpu.random", ["Generator"])
