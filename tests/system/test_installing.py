import os
import platform
import re
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def require_two_objects(program, model, picture, **options):
    assert sorted(line.split()[0] for line in run(program, model, picture, **options).stdout.splitlines()) == [
        'gr"een',
        "red",
    ]


def test_another_cmake_project_builds_the_example(prefix, model, picture):
    run("cmake", "-G", "Ninja", "-S", ROOT / "examples", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    require_two_objects("example/detect", model, picture)
    assert "none.png" in run("example/detect", model, "none.png", status=1).stderr


def test_pkg_config_builds_it_too(prefix, model, picture):
    folder = next(prefix.rglob("darkling.pc")).parent
    flags = run(
        "pkg-config", "--cflags", "--libs", "darkling", env=os.environ | {"PKG_CONFIG_PATH": str(folder)}
    ).stdout
    flags += " " + os.environ.get("LDFLAGS", "")
    run(os.environ.get("CXX", "c++"), "-std=c++20", ROOT / "examples/detect.cpp", *flags.split(), "-o", "detect")
    require_two_objects("./detect", model, picture, env={"LD_LIBRARY_PATH": str(folder.parent)})


def test_the_library_exports_exactly_what_its_headers_declare(prefix):
    listed = run("nm", "-DC", "--defined-only", "--format=just-symbols", next(prefix.rglob("libdarkling.so"))).stdout
    exported = {re.search(r"(\w+)(\[abi:cxx11\])?(\(|$)", line)[1] for line in listed.splitlines()}
    headers = "".join(path.read_text() for path in (prefix / "include/darkling").iterdir())
    assert all("darkling::" in line for line in listed.splitlines())
    assert {name for name in exported if not re.search(rf"\b{name}\b", headers)} == set()
    assert set(re.findall(r"DARKLING_API [^(\n]*?(\w+)\(", headers)) - {"__attribute__"} <= exported


@pytest.mark.skipif("DARKLING_TEST_PIP" not in os.environ, reason="it builds everything again; see make test-pip")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_a_package_that_trains_and_detects(source, squares, model, picture):
    run(sys.executable, "-m", "venv", "venv")
    run(
        "venv/bin/pip",
        "install",
        max(ROOT.glob(f"dist/*{platform.machine()}.whl")) if source == "wheel" else f"git+file://{ROOT}",
    )
    example = run("venv/bin/python", ROOT / "examples/train_and_detect.py", squares, squares / "0.png", 150)
    assert "step 150" in example.stdout
    assert "class Detection:" in next(Path("venv").rglob("darkling/_native.pyi")).read_text()
    assert (
        run(
            "venv/bin/python", "-c", f"import darkling; print(len(darkling.load('{model}').detect('{picture}')))"
        ).stdout
        == "2\n"
    )
    assert "2 objects" in run("venv/bin/darkling", "detect", model, picture).stdout
