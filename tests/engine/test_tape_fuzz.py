"""Random programs give the same bits however they are run, and NumPy's values."""

import broken_rules
import pytest
import random_programs
import transform_programs
import unstored_programs
from common import counting
from random_programs import Program

from pygpu import _core


def float32_seed(number):
    return len(random_programs.DTYPE_PAIRS) * number + 1


def test_fused_and_unfused_match_numpy(program_seed):
    random_programs.check(program_seed, ["fused", "unfused"])


def test_fusion_keeps_the_bits_of_float_sums(program_seed):
    random_programs.check(float32_seed(program_seed), ["fused", "unfused"], float_sums=True)


def test_the_general_kernel_gives_the_same_bits(request):
    count, plain, unstored = (
        request.config.getoption("--programs"),
        Program,
        unstored_programs.Program,
    )
    programs = [(plain, seed, 1, False) for seed in range(count)]
    programs += [(plain, float32_seed(number), 1, True) for number in range(count)]
    programs += [(unstored, 0, 1, False), (unstored, 1, 1, True)]
    random_programs.teach(*programs)
    for kind, seed, scale, float_sums in programs:
        with counting() as growth:
            random_programs.check(seed, ["fused", "general", "switching"], scale, float_sums, kind)
        assert growth.general_launches
        _core.configure(large_bytes=1 << 20)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_values_without_memory(seed):
    random_programs.check(seed, ["fused"], kind=unstored_programs.Program)


def test_values_without_memory_keep_the_bits_of_float_sums():
    random_programs.check(1, ["fused", "unfused"], float_sums=True, kind=unstored_programs.Program)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_transforms(seed):
    random_programs.check(seed, ["fused", "unfused"], kind=transform_programs.Program)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_cosine_transforms(seed):
    kind = transform_programs.CosineProgram
    random_programs.teach((kind, seed, 1, False))
    random_programs.check(seed, ["fused", "unfused", "general"], kind=kind)


def test_transforms_that_run_apart_give_the_same_bits():
    random_programs.teach((transform_programs.Program, 0, 1, False))
    random_programs.check(0, ["fused", "general"], kind=transform_programs.Program)


def test_large_arrays():
    """Past 65,536 elements, kernels take several lanes, split their sums and borrow less."""
    random_programs.check(3, ["fused"], scale=57)


def test_each_rule_that_can_be_broken_is_still_in_the_source():
    for _, rule, name, sound, _ in broken_rules.RULES:
        text = (broken_rules.ROOT / broken_rules.FOLDER / name).read_text()
        assert text.count(sound) == 1, f"{name} has changed; update the rule: {rule}"
