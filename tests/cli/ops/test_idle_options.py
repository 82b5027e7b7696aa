"""An operation's option that cannot take effect is a usage error."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def files(run):
    np.save(run.folder / "in.npy", np.ones((4, 4), "f4"))
    np.save(run.folder / "ids.npy", np.arange(4))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("resize --scale 2 --cubic-a -0.75", "give --filter cubic"),
        ("resize --scale 2 --cubic-a -0.75 --filter mitchell --no-antialias", "--filter cubic"),
        ("resize --scale 2 --nearest floor", "give --filter nearest"),
        ("resize --scale 2 --nearest round-up --filter linear", "give --filter nearest"),
        ("resize --scale 2 --filter nearest --linear-light", "mixes no colours"),
        ("resize --crop 2x2 --filter lanczos3", "--filter has no effect"),
        ("resize --crop 2x2 --coords asymmetric", "--coords has no effect"),
        ("resize --crop 2x2 --filter nearest --nearest ceil", "--nearest has no effect"),
        ("resize --crop 2x2 --linear-light", "--linear-light has no effect"),
        ("resize --size 2x --fit cover", "one side"),
        ("resize --size x2 --fit pad", "one side"),
        ("resize --scale 2,1 --no-enlarge", "only enlarges"),
        ("warp --size 8x8 --filter cubic", "only crops or extends"),
        ("warp --matrix 1,0,1;0,1,0 --inverse --inverse", "twice"),
        ("encode --bands 0 --exponents 0,8", "leaves none"),
        ("encode --bands 0 --window 1", "leaves none"),
        ("residual --centroids in.npy --ids ids.npy --metric l2", "none is sought"),
    ],
)
def test_refused(run, command, cause):
    assert cause in run.fails(2, f"{command} in.npy -o out.npy")


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("resize --scale 2 --filter linear --no-antialias", "--nearest floor --cubic-a -0.75"),
        ("resize --scale 2 --filter nearest", "--no-antialias"),
        ("resize --crop 2x2", "--filter nearest --no-enlarge"),
        ("resize --size 2x", "--fit inside"),
        ("resize --scale 0.5", "--no-enlarge"),
        ("convolve --kernel gaussian:1", "--normalize --correlate"),
        ("warp --size 8x8", "--filter nearest"),
        ("encode --fourier in.npy", "--no-include-input"),
    ],
)
def test_what_restates_the_result_is_accepted(run, rng, command, more):
    np.save(run.folder / "in.npy", rng.random((4, 4), "f4"))
    assert run(f"{command} {more} in.npy -o -").stdout == run(f"{command} in.npy -o -").stdout
