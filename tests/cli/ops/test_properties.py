"""What must hold for any input. The examples are drawn from a fixed seed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

hypothesis = pytest.importorskip("hypothesis")
st = pytest.importorskip("hypothesis.strategies")

quick = hypothesis.settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture],
)

ANY = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"]
LOSSLESS = {
    "png": (["u1", "u2"], [1, 2, 3, 4]),
    "tif": ([*ANY, "f2"], [1, 2, 3, 4, 7]),
    "webp": (["u1"], [3]),
    "pnm": (["u1", "u2"], [1, 3]),
    "pfm": (["f4"], [1, 3]),
    "mha": (ANY, [1, 2, 3, 7]),
    "nii.gz": (ANY, [1, 2, 3, 7]),
}


@st.composite
def images(draw, dtypes, channels=(1, 2, 3, 4), sides=(1, 40)):
    shape = [draw(st.integers(*sides)) for _ in "hw"] + [draw(st.sampled_from(channels))]
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    if dtype.kind == "f":
        return (rng.standard_normal(shape) * 100).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@quick
@hypothesis.given(data=st.data(), kind=st.sampled_from(list(LOSSLESS)), level=st.integers(0, 9))
def test_a_lossless_format_gives_back_what_it_was_given(run, data, kind, level):
    image = data.draw(images(*LOSSLESS[kind]))
    np.save(run.folder / "in.npy", image)
    level *= kind in ("png", "tif", "webp", "nii.gz", "mha", "mhd")
    run(f"resize in.npy --layout hwc --scale 1 --lossless --compression {level} -o x.{kind}")
    assert_array_equal(run.load(f"x.{kind}", "--scale 1 --out-layout hwc"), image, strict=True)


IDENTITIES = [
    "resize --scale 1 --filter cubic",
    "resize --scale 3 --filter nearest --then resize --scale 1/3 --filter nearest",
    "convolve --kernel 0,0,0;0,1,0;0,0,0 --border mirror",
    "convolve --kernel 1,0,0 --border wrap --then convolve --kernel 0,0,1 --border wrap",
    "warp --matrix 1,0,0;0,1,0 --filter cubic",
    "warp --rotate 90 --expand --then warp --rotate 270 --expand",
    "warp --translate 5,-3 --border wrap --then warp --translate -5,3 --border wrap",
]


@quick
@hypothesis.given(images(["u1", "i2", "u2", "f2", "f4"]), st.sampled_from(IDENTITIES))
def test_an_identity_changes_nothing(run, image, command):
    np.save(run.folder / "in.npy", image)
    run(f"{command} in.npy -o out.npy")
    assert_array_equal(np.load(run.folder / "out.npy"), image, strict=True)


COMMANDS = st.one_of(
    st.builds(
        "resize --scale {}/7 --filter {}".format,
        st.integers(2, 12),
        st.sampled_from(["box", "linear", "lanczos3"]),
    ),
    st.builds(
        "convolve --kernel gaussian:{} --border {}".format,
        st.floats(0.3, 3),
        st.sampled_from(["clamp", "reflect", "constant"]),
    ),
    st.builds(
        "warp --rotate {} --filter {}".format,
        st.floats(-20, 20),
        st.sampled_from(["nearest", "linear", "cubic"]),
    ),
    st.builds("encode --bands {}".format, st.integers(1, 3)),
)


@hypothesis.settings(quick, max_examples=20)
@hypothesis.given(images(["u2", "f4"], (3, 4), (70, 90)), COMMANDS, st.integers(1, 5))
def test_pieces_threads_and_batches_equal_the_whole(run, image, command, threads):
    np.save(run.folder / "one.npy", image)
    np.save(run.folder / "many.npy", np.stack([image[::-1], image] * 10))
    run(f"{command} one.npy --threads 1 -o whole.npy")
    run(f"{command} many.npy --threads {threads} --max-memory 600K -o cut.npy --report report.json")
    assert run.report()["files"][0]["pieces"] > 1
    whole, cut = (np.load(run.folder / name) for name in ("whole.npy", "cut.npy"))
    assert_array_equal(cut[1::2], [whole] * 10, strict=True)


@quick
@hypothesis.given(st.data(), images([*ANY[:6], "f2", "f4"]))
def test_compare_finds_any_one_changed_sample(run, data, image):
    index = tuple(data.draw(st.integers(0, side - 1)) for side in image.shape)
    changed = image.copy(data.draw(st.sampled_from("CF")))
    changed[index] = changed[index] == 0
    np.save(run.folder / "a.npy", changed)
    np.save(run.folder / "b.npy", image.copy(data.draw(st.sampled_from("CF"))))
    run("compare a.npy b.npy --report report.json", status=1)
    (file,) = run.report()["files"]
    assert (file["differing"], file["max_error_at"]) == (1, list(index))
    assert file["max_error"] == pytest.approx(abs(float(changed[index]) - float(image[index])))
