import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["feeders", "simulate", "learn", "report", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_are_relative_and_run_one_way(layer):
    for source in (ROOT / layer).rglob("*.py"):
        package = source.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(source.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level > len(package):
                assert LAYERS.index(node.module.split(".")[0]) <= LAYERS.index(layer), (source, node.module)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert "faultsweep" not in ast.unparse(node), source


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    expected = set()
    for name in ("package", *LAYERS):
        copy = shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        inside = Path("faultsweep", "" if name == "package" else name)
        expected |= {(inside / file.relative_to(copy)).as_posix() for file in copy.rglob("*") if file.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("faultsweep/")} == expected
