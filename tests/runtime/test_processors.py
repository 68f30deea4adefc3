import pytest

from spark_anchor.runtime.processors import Level, choose_level, list_levels

HASWELL = (
    "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,"
    "+ssse3,+xsave"
)
X86 = "x86_64-unknown-linux-gnu"


@pytest.mark.parametrize(
    ("triple", "features", "expected"),
    [
        (X86, HASWELL, "x86-64-v3"),
        (X86, HASWELL + ",+avx512f", "x86-64-v3"),
        (X86, "", "x86-64"),
        ("aarch64-unknown-linux-gnu", "+neon,+sve", "generic"),
        ("arm64-apple-darwin24.0.0", "", "generic"),
    ],
)
def test_a_processor_gets_a_level_that_is_shipped(triple, features, expected):
    level = choose_level(triple, Level("some-model", features))
    assert level == Level(expected) and level in list_levels(triple)


@pytest.mark.parametrize("feature", HASWELL.split(","))
def test_one_missing_feature_rules_a_level_out(feature):
    features = ",".join("-" + each[1:] if each == feature else each for each in HASWELL.split(","))
    assert choose_level(X86, Level("masked", features)) == Level("x86-64")


def test_a_rare_architecture_keeps_its_own_processor():
    own = Level("pwr9", "+vsx")
    assert choose_level("powerpc64le-unknown-linux-gnu", own) == own
    assert own.name != Level("pwr9", "-vsx").name
