""".npz, .safetensors and HDF5, and FILE:NAME, with their own libraries on the other side."""

import json
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]


def save_hdf5(path, arrays, **options):
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)


def save_safetensors(path, arrays, **options):
    pytest.importorskip("safetensors.numpy").save_file(arrays, path, **options)


SAVERS = {
    "stored.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.safetensors": save_safetensors,
    "plain.h5": save_hdf5,
    "chunked.h5": lambda path, arrays: save_hdf5(path, arrays, compression="gzip", shuffle=True),
}


def load(path):
    if path.suffix == ".npz":
        return dict(np.load(path))
    return pytest.importorskip("safetensors.numpy").load_file(path)


@pytest.fixture(params=SAVERS)
def save(request, run):
    """Saves arrays in one of the formats, and gives the file's name."""

    def save(arrays, prefix=""):
        SAVERS[request.param](run.folder / (prefix + request.param), arrays)
        return prefix + request.param

    return save


def test_every_type_is_read(run, save, rng):
    arrays = {kind: rng.uniform(0, 120, (5, 7)).astype(kind) for kind in [*TYPES, "?", "u8"]}
    name = save(arrays)
    for kind, array in arrays.items():
        expected = array.astype({"?": "u1", "u8": "i8"}.get(kind, kind))
        assert_array_equal(run.load(f"{name}:{kind}"), expected, strict=True)


def test_uint64_must_fit(run, save):
    name = save({"a": np.array([1, 2**63], "u8")})
    assert str(2**63) in run.fails(3, f"convert {name} -o out.npy")


def test_the_name_may_be_left_out_only_if_there_is_one_array(run, save):
    assert run.load(save({"only": np.arange(3.0)})).tolist() == [0, 1, 2]
    name = save({"weights": np.zeros(2), "bias": np.ones(2)})
    message = run.fails(3, f"convert {name} -o out.npy")
    assert f"{name}: " in message and "FILE:NAME" in message and "bias, weights" in message
    assert "did you mean 'weights'" in run.fails(3, f"convert {name}:weihgts -o out.npy")
    assert "only bias, weights" in run.fails(3, f"convert {name}:other -o out.npy")


@pytest.mark.parametrize("array", ["dense/kernel:0", "größe 尺", "a.b@c"])
def test_any_name_can_be_given(run, save, array):
    name = save({array: np.arange(3.0), "other": np.zeros(1)}, prefix="12:30 ")
    assert run.load(f"{name}:{array}").tolist() == [0, 1, 2]
    for output in ("out.npz", "out.safetensors"):
        run(f"convert -o {output}", f"{name}:{array}")
        assert list(load(run.folder / output)) == [array]


def test_a_file_of_that_very_name_comes_first(run):
    np.savez(run.folder / "a.npz", b=np.zeros(2))
    with open(run.folder / "a.npz:b", "wb") as file:
        np.save(file, np.ones(2))
    assert run.load("a.npz:b").tolist() == [1, 1]


def test_a_name_where_there_can_be_none(run):
    np.save(run.folder / "a.npy", np.ones(2))
    assert "no named arrays" in run.fails(3, "convert a.npy:x -o b.npy")
    assert "gone.npz: No such file" in run.fails(3, "convert gone.npz:x -o b.npy")
    assert "whole file" in run.fails(2, "convert a.npy -o b.npz:x")


def test_a_name_after_a_folder_or_a_pipe(run, save):
    (run.folder / "in").mkdir()
    names = [save({"x": np.full(2, i), "y": np.zeros(1)}, prefix=f"in/{i}") for i in range(3)]
    np.save(run.folder / "in" / "notes.npy", np.zeros(5))
    run("convert in:x --stack -o all.npy")
    assert np.load(run.folder / "all.npy").tolist() == [[0, 0], [1, 1], [2, 2]]
    run("convert -o piped.npy -- -:x", input=(run.folder / names[2]).read_bytes())
    assert np.load(run.folder / "piped.npy").tolist() == [2, 2]


def test_two_arrays_of_one_file_are_two_inputs(run, save):
    name = save({"x": np.zeros(2), "y": np.ones(2)})
    run(f"convert {name}:y {name}:x --stack -o all.npy")
    assert np.load(run.folder / "all.npy").tolist() == [[1, 1], [0, 0]]
    run.fails(2, f"convert {name}:y {name}:x -o out/")


def test_operands_take_names(run, save, rng):
    arrays = {"points": rng.random((9, 4), "f4"), "centres": rng.random((3, 4), "f4")}
    arrays["ids"] = rng.integers(0, 3, 9, "i4")
    name = save(arrays)
    result = run.residual(f"{name}:points", f"{name}:centres", f"--ids {name}:ids")
    assert_array_equal(result, arrays["points"] - arrays["centres"][arrays["ids"]])


@pytest.mark.parametrize("output", ["out.npz", "out.npz --compression 6", "out.safetensors"])
def test_every_type_is_written(run, rng, output):
    for kind in TYPES:
        array = rng.uniform(0, 120, (5, 7, 3)).astype(kind)
        np.save(run.folder / "in.npy", array)
        run(f"convert in.npy -o {output}")
        ((name, written),) = load(run.folder / output.split()[0]).items()
        assert name == ("arr_0" if "npz" in output else "tensor")
        assert_array_equal(written, array, strict=True)


def test_an_npz_is_the_same_in_any_time_zone_and_through_a_pipe(run):
    np.save(run.folder / "in.npy", np.arange(9.0))
    run("convert in.npy -o out.npz")
    piped = run("convert in.npy --format npz -o -", env={**run.env, "TZ": "XXX-13"}).stdout
    assert piped == (run.folder / "out.npz").read_bytes()


def test_other_orders_of_bytes_and_axes(run, rng):
    array = rng.random((4, 6))
    np.savez(run.folder / "a.npz", big=array.astype(">f8"), fortran=np.asfortranarray(array))
    save_hdf5(run.folder / "a.h5", {"big": array.astype(">f8"), "half": array.astype(">f2")})
    for name in ("a.npz:big", "a.npz:fortran", "a.h5:big", "a.h5:/big"):
        assert_array_equal(run.load(name), array)
    assert_array_equal(run.load("a.h5:half"), array.astype("f2"), strict=True)


def test_bfloat16_reads_as_float32(run):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    bits = np.arange(1 << 16, dtype="u2")
    values = bits[bits & 0x7F80 != 0x7F80].view(bfloat16)
    save_safetensors(run.folder / "a.safetensors", {"w": values})
    assert_array_equal(run.load("a.safetensors"), values.astype("f4"), strict=True)
    assert "bfloat16" in run.fails(3, "convert a.safetensors --gain 2 --in-place")


def test_in_place_keeps_the_name_the_metadata_and_the_compression(run):
    np.savez_compressed(run.folder / "a.npz", x=np.ones(999))
    save_safetensors(run.folder / "a.safetensors", {"x": np.ones(999)}, metadata={"format": "pt"})
    run("convert a.npz a.safetensors --gain 2 --in-place")
    for name in ("a.npz", "a.safetensors"):
        assert_array_equal(load(run.folder / name)["x"], np.full(999, 2.0))
    assert (run.folder / "a.npz").stat().st_size < 1000
    with pytest.importorskip("safetensors").safe_open(run.folder / "a.safetensors", "np") as file:
        assert file.metadata() == {"format": "pt"}


def test_in_place_does_not_lose_other_arrays(run, save):
    name = save({"x": np.ones(2), "y": np.ones(2)})
    before = (run.folder / name).read_bytes()
    message = run.fails(3, f"convert {name}:x --gain 2 --in-place")
    assert ("cannot write hdf5" if name.endswith("h5") else "1 other array") in message
    run.fails(2, f"convert {name}:x --gain 2 -o {name}")
    assert (run.folder / name).read_bytes() == before


def test_compare_reads_every_array(run, save):
    arrays = {"b": np.ones((2, 2)), "a": np.zeros(3), "c": np.arange(4.0)}
    np.savez(run.folder / "golden.npz", **dict(reversed(arrays.items())))
    name = save(arrays)
    run(f"compare {name} golden.npz")
    run(f"compare {name}:a golden.npz:a")
    run(f"compare {name}:a {name}:c", status=1)
    save({**arrays, "c": arrays["c"] + 1})
    assert b"in 'c'" in run(f"compare {name} golden.npz", status=1).stdout
    run(f"compare {name}:b golden.npz:b")
    arrays["d"] = arrays.pop("c")
    save(arrays)
    assert b"the name 'c'" in run(f"compare {name} golden.npz", status=1).stdout


def test_info_lists_every_array(run, save):
    name = save({"layer10": np.ones((2, 5), "f4"), "layer9": np.zeros(3, "u1")})
    listed = json.loads(run(f"info --json {name}").stdout)
    assert [(each["input"], each["shape"], each["dtype"]) for each in listed] == [
        (f"{name}:layer9", [3], "u8"),
        (f"{name}:layer10", [2, 5], "f32"),
    ]
    assert run(f"info {name}:layer9").stdout.decode().startswith(f"{name}:layer9: ")


def test_a_file_that_is_cut_short(run, save, rng):
    path = run.folder / save({"x": rng.random(5000)})
    whole = path.read_bytes()
    for size in (20, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:size])
        assert path.name in run.fails(3, f"convert {path.name} -o out.npy")


@pytest.mark.parametrize("count", [100, 100_000])
def test_the_checksum_of_an_npz_is_tested(run, count):
    np.savez(run.folder / "a.npz", x=np.zeros(count))
    content = bytearray((run.folder / "a.npz").read_bytes())
    content[400] = 1
    (run.folder / "a.npz").write_bytes(content)
    assert "damaged" in run.fails(3, "convert a.npz -o out.npy")


def test_the_limit_holds_for_what_is_unpacked(run):
    np.savez_compressed(run.folder / "a.npz", x=np.zeros((2000, 2000), "u1"))
    with pytest.importorskip("h5py").File(run.folder / "a.h5", "w") as file:
        file.create_dataset("x", (10**6, 10**6), "u1", chunks=(100, 100))
    assert "--max-pixels" in run.fails(3, "convert a.npz --max-pixels 1e6 -o out.npy")
    assert "--max-pixels" in run.fails(3, "convert a.h5 -o out.npy")


@pytest.mark.unsanitized(reason="it measures memory")
@pytest.mark.parametrize("name", ["stored.npz", "deflated.npz", "a.safetensors", "plain.h5"])
def test_an_array_may_be_larger_than_memory(run, name):
    array = np.arange(24_000_000, dtype="f4").reshape(-1, 1000) % 7
    SAVERS[name](run.folder / name, {"x": array, "y": np.zeros(1)})
    output = "out.safetensors" if "npz" in name else "out.npz"
    run(f"convert {name}:x --gain 2 --max-memory 32M -o {output}")
    assert_array_equal(load(run.folder / output)["x"], array * 2)


def test_a_safetensors_header_that_lies(run):
    for entry, cause in [
        ({"dtype": "F32", "shape": [3], "data_offsets": [0, 8]}, "do not fit"),
        ({"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}, "cut short"),
        ({"dtype": "F32", "shape": [-2], "data_offsets": [0, 8]}, "shape"),
        ({"dtype": "F8_E4M3", "shape": [8], "data_offsets": [0, 8]}, "F8_E4M3"),
    ]:
        header = json.dumps({"x": entry}).encode()
        (run.folder / "a.safetensors").write_bytes(
            struct.pack("<Q", len(header)) + header + bytes(8)
        )
        assert cause in run.fails(3, "convert a.safetensors -o out.npy")


def test_a_pickle_in_an_npz_is_refused_and_its_neighbours_are_read(run):
    np.savez(run.folder / "a.npz", x=np.ones(2), notes=np.array({"a": 1}))
    with zipfile.ZipFile(run.folder / "a.npz", "a") as file:
        file.writestr("readme.txt", "words")
    assert "object arrays" in run.fails(3, "convert a.npz:notes -o out.npy")
    assert run.load("a.npz:x").tolist() == [1, 1]


def test_hdf5_never_opens_another_file(run):
    h5py = pytest.importorskip("h5py")
    save_hdf5(run.folder / "private.h5", {"x": np.ones(4, "u1")})
    with h5py.File(run.folder / "a.h5", "w") as file:
        file["own"] = np.arange(4)
        file["soft"] = h5py.SoftLink("/own")
        file["link"] = h5py.ExternalLink(str(run.folder / "private.h5"), "x")
        file.create_dataset(
            "outside", (4,), "u1", external=[(str(run.folder / "private.h5"), 0, 4)]
        )
        layout = h5py.VirtualLayout((4,), "u1")
        layout[:] = h5py.VirtualSource(str(run.folder / "private.h5"), "x", (4,))
        file.create_virtual_dataset("virtual", layout)
    assert run.load("a.h5:soft").tolist() == [0, 1, 2, 3]
    assert "no array 'link'" in run.fails(3, "convert a.h5:link -o out.npy")
    for name in ("outside", "virtual"):
        assert "other files" in run.fails(3, f"convert a.h5:{name} -o out.npy")


def test_hdf5_as_other_programs_write_it(run):
    with pytest.importorskip("h5py").File(run.folder / "a.h5", "w", userblock_size=512) as file:
        file["title"] = "words"
        file["group/heights"] = np.array([[1, 3, -9, -9]], "i2")
        file["group/heights"].attrs["_FillValue"] = np.int16(-9)
    assert run.load("a.h5").tolist() == [[1, 3, -9, -9]]
    assert run.convolve("a.h5", np.full((1, 3), 1 / 3)).tolist() == [[2, 2, -9, -9]]
    assert "not an array of" in run.fails(3, "convert a.h5:title -o out.npy")
    run("convert a.h5 -o out/")
    assert (run.folder / "out" / "a.npy").exists()
    save_hdf5(run.folder / "b.h5", {"x": np.zeros(999)}, compression="lzf")
    assert "LZF" in run.fails(3, "convert b.h5 -o out.npy")
