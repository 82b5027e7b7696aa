"""Tar archives as inputs and outputs, against Python's tarfile."""

import io
import tarfile

import numpy as np
import pytest
from pictures import contents, fill, jpeg, noise
from PIL import Image


def pack(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            if isinstance(data, tuple):
                info.type, info.linkname = data
                data = b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


def unpack(path):
    with tarfile.open(path) as archive:
        return [(member.name, archive.extractfile(member).read()) for member in archive]


@pytest.fixture
def shard(rng):
    members = []
    for key in [*(f"s/{i}" for i in range(40, 0, -1)), "\u00e9t\u00e9/" + "long" * 40]:
        members += [
            (f"{key}.cls", b"7"),
            (f"{key}.jpg", jpeg(noise(rng, 40, 30))),
            (f"{key}.txt", b""),
        ]
    return members


@pytest.mark.parametrize(
    ("name", "mode"), [("a.tar", "w"), ("a.tar.gz", "w:gz"), ("a.tar.xz", "w:xz")]
)
def test_a_shard_keeps_its_order_and_its_side_files(gpu, shard, name, mode):
    pack(gpu.folder / name, shard, mode)
    fill(gpu.folder / "in", dict(shard))
    gpu("resize in -r --size 16 --device cpu -o out/")
    gpu(f"resize {name} --size 16 {gpu.decoder} -o b.tar --report report.json")
    assert unpack(gpu.folder / "b.tar") == [
        (own, (gpu.folder / "out" / own).read_bytes() if own.endswith("jpg") else data)
        for own, data in shard
    ]
    assert gpu.report()["totals"]["gpu_decoded"] == 41


@pytest.mark.parametrize("extension", ["png", "tif", "webp", "gif", "npy", "nii.gz", "mha", "ppm"])
@pytest.mark.parametrize("limits", ["", "--max-memory 24M"])
def test_a_member_has_the_bytes_of_a_file(run, sample, extension, limits):
    options = f"--size 700 --format {extension} {limits}"
    run(f"resize {options} -o a.tar --also resize {options} -o out/", sample)
    name = f"sample.{extension}"
    assert unpack(run.folder / "a.tar") == [(name, (run.folder / "out" / name).read_bytes())]


def test_a_folder_gives_only_the_side_files_of_its_pictures(run, rng):
    files = {"a.jpg": jpeg(noise(rng, 8, 8)), "a.json": b"{}", "passwords.txt": b"x", ".env": b"x"}
    fill(run.folder / "in", files)
    np.save(run.folder / "in" / "a.npy", np.arange(512.0))
    run("resize in --scale 2 -o a.tar")
    members = dict(unpack(run.folder / "a.tar"))
    assert list(members) == ["a.jpg", "a.json", "a.npy"]
    assert members["a.npy"] == (run.folder / "in" / "a.npy").read_bytes()


def test_no_name_leads_out_of_the_folder(run, rng):
    picture = jpeg(noise(rng, 8, 8))
    members = [
        ("../../up.jpg", picture),
        ("/abs.jpg", b"old"),
        ("abs.jpg", picture),
        ("link", (tarfile.SYMTYPE, "..")),
        ("link/in.jpg", picture),
        ("soft.jpg", (tarfile.SYMTYPE, "../secret.jpg")),
        ("hard.jpg", (tarfile.LNKTYPE, "abs.jpg")),
    ]
    pack(run.folder / "a.tar", members)
    run("convert - --in-format tar -o deep/out/", input=(run.folder / "a.tar").read_bytes())
    run("convert a.tar -o deep/again/")
    made = {str(path.relative_to(run.folder / "deep")) for path in run.folder.rglob("*.jpg")}
    assert made == {
        f"{folder}/{name}.jpg"
        for folder in ["out", "again"]
        for name in ["up", "abs", "link/in", "hard"]
    }
    assert contents(run.folder / "deep" / "out") == contents(run.folder / "deep" / "again")


def test_a_failed_picture_takes_its_whole_sample(run, shard):
    shard[4] = (shard[4][0], shard[4][1][:300])
    pack(run.folder / "a.tar", shard)
    assert "b.tar was not written" in run.fails(3, "convert a.tar -o b.tar")
    run("convert a.tar -o b.tar --drop-failed", status=3)
    assert [name for name, _ in unpack(run.folder / "b.tar")] == [
        name for name, _ in shard[:3] + shard[6:]
    ]


def test_shards_divide_whole_samples(run, shard):
    pack(run.folder / "a.tar", shard)
    parts = []
    for k in range(3):
        run(f"convert a.tar --shard {k}/3 -o {k}.tar")
        parts.append([name for name, _ in unpack(run.folder / f"{k}.tar")])
        assert len(parts[-1]) == 3 * len({name.split(".")[0] for name in parts[-1]})
    assert sorted(name for part in parts for name in part) == sorted(name for name, _ in shard)


@pytest.mark.parametrize("length", [100, 1024, 1700, 2100])
def test_an_archive_that_is_cut_short_fails(run, shard, length):
    pack(run.folder / "a.tar", shard)
    (run.folder / "a.tar").write_bytes((run.folder / "a.tar").read_bytes()[:length])
    assert "a.tar: " in run.fails(3, "convert a.tar -o out/")


def test_limits_and_losses(run, shard):
    pack(run.folder / "a.tar", shard)
    pack(run.folder / "bomb.tgz", [("a.png", bytes(4 << 20))], "w:gz")
    assert "unpacks to 4194304 bytes" in run.fails(3, "convert bomb.tgz --max-pixels 1000 -o out/")
    assert "would replace the input a.tar" in run.fails(2, "convert a.tar -o a.tar --in-place")
    assert "cannot be replaced" in run.fails(2, "convert a.tar --in-place")
    missing = {**run.env, "GPUPROC_ARCHIVE": "/nowhere.so"}
    assert "libarchive13" in run.fails(3, "convert a.tar -o out/", env=missing)


def test_compare_and_info_read_archives(run, shard):
    pack(run.folder / "a.tar", shard)
    fill(run.folder / "in", dict(shard))
    run("compare a.tar in")
    Image.new("RGB", (3, 3)).save(run.folder / "in" / "s" / "7.jpg")
    assert b"s/7.jpg" in run("compare a.tar in", status=1).stdout
    assert len(run("info a.tar").stdout.splitlines()) == 41


def test_webdataset_reads_the_shard(run, rng):
    webdataset = pytest.importorskip("webdataset")
    pictures = [rng.integers(0, 256, (9, 7, 3), np.uint8) for _ in range(5)]
    with webdataset.TarWriter(str(run.folder / "in.tar")) as shard:
        for i, pixels in enumerate(pictures):
            shard.write({"__key__": f"s{i}", "png": pixels, "cls": i, "json": {"i": i}})
    run("convert in.tar --flip x -o out.tar")
    read = webdataset.WebDataset(str(run.folder / "out.tar"), shardshuffle=False).decode("rgb8")
    for i, (sample, pixels) in enumerate(zip(read, pictures, strict=True)):
        assert (sample["__key__"], sample["cls"], sample["json"]) == (f"s{i}", i, {"i": i})
        assert np.array_equal(sample["png"], pixels[:, ::-1])
