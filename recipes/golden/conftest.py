"""A pytest fixture for golden images. Save it beside your tests, with the goldens in golden/.

    def test_sky(golden, tmp_path):
        render("sky", tmp_path / "sky.png")
        golden(tmp_path / "sky.png", "--perceptual")

`pytest --update-goldens` accepts the new pictures. A failure leaves a page in golden-failures/.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--update-goldens", action="store_true", help="replace goldens that differ")


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> Callable[..., None]:
    def check(result: Path, *options: str) -> None:
        page = HERE / "golden-failures" / f"{result.name}.html"
        page.parent.mkdir(exist_ok=True)
        update = ["--update"] if request.config.getoption("--update-goldens") else []
        files = [str(result), str(HERE / "golden" / result.name)]
        command = ["gpuproc", "compare", *files, f"--html={page}", *options, *update]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            pytest.fail(f"{done.stdout}{done.stderr}See {page}", pytrace=False)
        page.unlink()

    return check
