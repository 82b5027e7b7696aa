"""Tables of numbers in text: what counts as a title, and ids, centroids and points."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from test_convolve_kernels import refusal, weights_of

BLUR = np.outer([1, 2, 1], [1, 2, 1])
COPY = "encode --bands 0"


def write(run, text, name="t.csv"):
    (run.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


@pytest.mark.parametrize(
    "text",
    [
        '"","V1","V2","V3"\n"1",1,2,1\n"2",2,4,2\n"3",1,2,1\n',  # R's write.csv
        '"";"V1";"V2";"V3"\n"1";1,0;2;1\n"2";2;4;2\n"3";1;2;1\n',  # write.csv2
        '"V1" "V2" "V3"\n"1" 1 2 1\n"2" 2 4 2\n"3" 1 2 1\n',  # write.table
        ",0,1,2\n0,1,2,1\n1,2,4,2\n2,1,2,1\n",  # pandas
        "\t0\t1\t2\n0\t1.0\t2.0\t1.0\n1\t2.0\t4.0\t2.0\n2\t1.0\t2.0\t1.0\n",
        ",a,b,c\n7,1,2,1\n3,2,4,2\n40,1,2,1\n",
        'Blur\n\n,a,b,c\nthe very top row,1,2,1\n"#2; ""mid"", é",2,4,2\nend,1,2,1\n',
    ],
)
def test_names_of_rows_are_not_weights(run, text):
    assert_array_equal(weights_of(run, write(run, text), (5, 5)), np.pad(BLUR, 1))


@pytest.mark.parametrize(
    "title",
    [
        "3x3 Gaussian kernel",
        "3x3",
        "Kernel 3 x 3\n============",
        "Exported 2024-01-05 12:00 by hand",
        "sigma,0.85",
        "左 中 右",
        "Größe".encode("latin-1"),
    ],
)
def test_titles_are_still_skipped(run, title):
    title = title.encode() if isinstance(title, str) else title
    name = write(run, title + b"\n1 2 1\n2 4 2\n1 2 1\n")
    assert_array_equal(weights_of(run, name, (5, 5)), np.pad(BLUR, 1))


@pytest.mark.parametrize(
    "text", ["0,1,2\n-1,0,1\n-2,-1,0\n", "\t0\t1\t2\n\t-1\t0\t1\n\t-2\t-1\t0\n"]
)
def test_a_kernel_may_start_by_counting(run, text):
    expected = np.pad([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]], 1)
    assert_array_equal(weights_of(run, write(run, text), (5, 5)), expected)


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1,2,1\n2,4,2\n1,2,1\n,,\n,,\n",
        "Blur,,\n,,\n1,2,1\n\n2,4,2\n# last,,\n1,2,1\n",
        "1\t2\t1\n\t# middle\n2\t4\t2\n1\t2\t1\n\t\t\n",
        "1 2 1\n\t\n2 4 2\n1 2 1\n",
    ],
)
def test_blank_rows_that_hide_no_values(run, text):
    assert_array_equal(weights_of(run, write(run, text), (5, 5)), np.pad(BLUR, 1))


def test_en_dashes_are_minus_signs(run, rng):
    name = write(run, "-1 -2 -1\n0 0 0\n1 2 1\n".replace("-", "\N{EN DASH}"))
    assert_array_equal(weights_of(run, name, (3, 3)), np.outer([-1, 0, 1], [1, 2, 1]))
    picture = rng.random((9, 9), "f4")
    rows = "0.9 -0.1 -2\n0.1 0.9 1\n0.001 0.002 1\n"
    np.save(run.folder / "m.npy", np.loadtxt(io.StringIO(rows)))
    name = write(run, rows.replace("-", "\N{EN DASH}"))
    assert_array_equal(run.warp(picture, "--matrix", name), run.warp(picture, "--matrix m.npy"))


@pytest.mark.parametrize(
    "first",
    [
        "NA,NA,1",
        "NA,NA,NA",
        "NA,None",
        "¼,½,¼",
        "¼,½,¼".encode("cp1252"),
        "a,b,1",
        "?,?,?",
        "-,-,-",
        "x,x,x",
        "25%,50%,25%",
        "1.0f,2.0f,1.0f",
        "TRUE,FALSE,TRUE",
        "\N{EM DASH}1,\N{EM DASH}2,\N{EM DASH}1",
        "\N{FULLWIDTH DIGIT ONE},\N{FULLWIDTH DIGIT TWO},\N{FULLWIDTH DIGIT ONE}",
        "#NULL!,#NULL!,#NULL!",
        "#WERT!,2,1",
        "#####,2,1",
        "the first row is: 1,2,1",
        "the first row is 1 2 1",
        ",0,1",
    ],
)
def test_a_bad_first_row_is_not_a_title(run, first):
    first = first.encode() if isinstance(first, str) else first
    message = refusal(run, 3, write(run, b"Blur\n" + first + b"\n2,4,2\n1,2,1\n"))
    assert "t.csv" in message
    assert ("line 3" if first == b",0,1" else "line 2") in message


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("1\t\t1\n2\t\t2\n1\t\t1\n", 1, "empty cell"),
        ("1\t \t1\n2\t \t2\n", 1, "empty cell"),
        ("\t1\t2\n3\t4\t\n", 2, "empty cell"),
        ("x,y,z\n1,2,\n3,4,\n", 2, "empty cell"),
        ("x\ty\tz\n\t1\t2\n\t3\t4\n", 2, "empty cell"),
        ('x\n1\n""\n3\n', 3, "empty cell"),
        ("x,y\n1,2\n,\n3,4", 3, "only empty cells"),
        ("x,y\n,\n1,2\n3,4", 2, "only empty cells"),
        ("1;2\r\n\r\n;\r\n;\r\n# more\r\n3;4\r\n", 3, "only empty cells"),
        ('1,2\n"",""\n3,4\n', 2, "only empty cells"),
        ("1\t2\n\t\n3\t4\n", 2, "only empty cells"),
        ("1 234\t5\n6 789\t1\n", 1, "not a number"),
        ("1.234;2\n0,5;1\n", 2, "decimal commas"),
        ("0,1,2\n1,2,1\n2,4,2\n1,2,1\n", 1, "numbers of the columns"),
        ("0,1\n0.5,1.0\n", 1, "numbers of the columns"),
        ("V1 V2\n1 5 6\n2 7 8\n3 9 9\n", 2, "numbers of the rows"),
        ('"1",5,6\n"2",7,8\n', 1, "numbers of the rows"),
        ("id,x,y\n1,5,6\n2,7,8\n", 1, "numbers the rows"),
        (",x,y\n0.5,5,6\n2,7,8\n", 2, "name of its row"),
    ],
)
def test_what_could_be_misread_is_refused(run, text, line, cause):
    message = refusal(run, 3, write(run, text))
    assert f"line {line}" in message
    assert cause in message


@pytest.mark.parametrize(
    ("name", "separator", "header", "encoding"),
    [
        ("p.csv", ",", "BMI,age,height", "utf-8-sig"),
        ("p.TSV", "\t", "x (m)\ty (m)\tz (m)", "utf-16"),
        ("p.txt", " ", "P1 P2 P3", "ascii"),
    ],
)
def test_points_keep_their_precision(run, rng, name, separator, header, encoding):
    points = rng.random((50, 3)) + 5e6
    points[7, 1] = np.nan
    np.save(run.folder / "p.npy", points)
    np.savetxt(text := io.StringIO(), points, delimiter=separator, header=header, comments="")
    content = text.getvalue().encode(encoding)
    run("encode p.npy -o expected.npy")
    expected = (run.folder / "expected.npy").read_bytes()
    run("encode -o out/", write(run, content, name))
    assert (run.folder / "out" / "p.npy").read_bytes() == expected
    assert run("encode - --in-format csv -o -", input=content).stdout == expected
    run(f"compare p.npy {name} --in-format csv")


@pytest.mark.parametrize("form", ["%d", "%.18e"])
def test_vectors_centroids_and_ids(run, rng, form):
    vectors, centroids = rng.random((20, 4)), rng.random((5, 4))
    ids = rng.integers(0, 5, 20)
    np.savetxt(run.folder / "v.csv", vectors, delimiter=",")
    np.savetxt(run.folder / "c.csv", centroids, delimiter=",")
    np.savetxt(run.folder / "ids.txt", ids, form, header="cluster", comments="")
    expected = (vectors - centroids[ids]).astype("f4")
    for given in ("ids.txt", "-"):
        piped = (run.folder / "ids.txt").read_bytes()
        run(f"residual v.csv --centroids c.csv --ids {given} -o r.npy", input=piped)
        assert_array_equal(np.load(run.folder / "r.npy"), expected)


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ("0\n0.5\n", "row 1 has 0.5"),
        ("0\nnan\n", "whole numbers"),
        ("0\n1e300\n", "whole numbers"),
        ("0\n16777217\n", "id 16777217"),
        ("NA\n0\n1\n", "line 1"),
        ("0\n", "1 ids"),
    ],
)
def test_bad_ids(run, ids, cause):
    write(run, "1 2\n3 4\n")
    command = "residual t.csv --centroids t.csv -o r.npy --ids"
    assert cause in run.fails(3, command, write(run, ids, "ids.txt"))


def test_a_number_beyond_float64_is_refused(run):
    assert "line 2" in run.fails(3, f"{COPY} -o r.npy", write(run, "1\n1e999\n"))


def test_text_in_a_folder_is_read_only_on_request(run):
    for side, label in [("a", "1 0.5"), ("b", "2 0.5")]:
        (run.folder / side).mkdir()
        Image.new("L", (4, 4)).save(run.folder / side / "x.png")
        write(run, label, f"{side}/x.txt")
        write(run, "1 0.5", f"{side}/report.csv")
    run("compare a b")
    for command, written in [("resize --scale 1", "x.png"), (COPY + " --format npy", "x.npy")]:
        run(f"{command} a -o {written}/")
        assert [path.name for path in (run.folder / written).iterdir()] == [written]
    assert "--in-format csv" in run.fails(3, "resize a/x.txt --scale 1 -o r.npy")
    (run.folder / "a" / "x.png").unlink()
    run(f"{COPY} a --in-format csv -o tables/")
    assert np.load(run.folder / "tables" / "report.npy").tolist() == [[1, 0.5]]


def test_a_table_is_never_replaced(run):
    run.fails(2, f"{COPY} --in-place -o t.csv", write(run, "1,2\n"))
    assert (run.folder / "t.csv").read_text() == "1,2\n"


@pytest.mark.parametrize("shape", [(1_000_000, 1), (1, 1_000_000)])
def test_a_large_table_fits_a_proportionate_cap(run, shape):
    write(run, (",".join(["7"] * shape[1]) + "\n") * shape[0])
    run(f"{COPY} t.csv --max-memory 64M -o r.npy", timeout=60)
    assert_array_equal(np.load(run.folder / "r.npy"), np.full(shape, 7))
