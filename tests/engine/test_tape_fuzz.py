"""Random programs give the same bits step by step, fused and unfused, and NumPy's values."""

import broken_rules
import pytest
import random_programs
import unstored_programs


def test_every_mode_matches_numpy(program_seed):
    random_programs.check(program_seed, random_programs.MODES)


def test_fusion_keeps_the_bits_of_float_sums(program_seed):
    seed = len(random_programs.DTYPE_PAIRS) * program_seed + 1  # float32 throughout
    random_programs.check(seed, random_programs.MODES, float_sums=True)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_values_without_memory(seed):
    random_programs.check(seed, ["fused"], kind=unstored_programs.Program)


def test_values_without_memory_keep_the_bits_of_float_sums():
    random_programs.check(1, ["fused", "unfused"], float_sums=True, kind=unstored_programs.Program)


def test_large_arrays():
    """Past 65,536 elements, kernels take several lanes, split their sums and borrow less."""
    random_programs.check(3, ["fused"], scale=57)


def test_each_rule_that_can_be_broken_is_still_in_the_source():
    for _, rule, name, sound, _ in broken_rules.RULES:
        text = (broken_rules.ROOT / broken_rules.FOLDER / name).read_text()
        assert text.count(sound) == 1, f"{name} has changed; update the rule: {rule}"
