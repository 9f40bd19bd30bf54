"""PyCUDA's pycuda.curandom. Every pseudo-random generator is Philox, whatever its name."""

from pygpu import gpuarray  # noqa: F401 - the home of the results' class, as pickles name it
from pygpu._base.naming import publish
from pygpu._peers.cuda.curandom import (
    MRG32k3aRandomNumberGenerator, ScrambledSobol32RandomNumberGenerator,
    ScrambledSobol64RandomNumberGenerator, Sobol32RandomNumberGenerator,
    Sobol64RandomNumberGenerator, XORWOWRandomNumberGenerator, direction_vector_set,
    generate_direction_vectors, generate_scramble_constants32, generate_scramble_constants64,
    get_curand_version, rand, seed_getter_uniform, seed_getter_unique,
)  # fmt: skip

__all__ = [
    "MRG32k3aRandomNumberGenerator", "ScrambledSobol32RandomNumberGenerator",
    "ScrambledSobol64RandomNumberGenerator", "Sobol32RandomNumberGenerator",
    "Sobol64RandomNumberGenerator", "XORWOWRandomNumberGenerator", "direction_vector_set",
    "generate_direction_vectors", "generate_scramble_constants32", "generate_scramble_constants64",
    "get_curand_version", "rand", "seed_getter_uniform", "seed_getter_unique",
]  # fmt: skip

publish(__name__)
