"""The host's side of the CUDA driver, on the stand-ins of tests/devices/gpu/stand_ins. None of this runs on a GPU."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, DARKLING, MPIRUN, cfg_text, convolution, losses_in, run

STAND_INS = BUILD / "stand-ins"
pytestmark = pytest.mark.skipif(not STAND_INS.is_dir(), reason="built without the CUDA toolkit")


def on_stand_ins(*words, status=0, **variables):
    places = {"LD_LIBRARY_PATH": str(STAND_INS), "XDG_CACHE_HOME": os.getcwd()}
    return run(*words, status=status, env=os.environ | places | {"DARKLING_TRUST_GPU": "1"} | variables)


def with_trial(*words, **variables):
    return on_stand_ins(*words, DARKLING_TRUST_GPU="0", CUDA_VISIBLE_DEVICES="0", **variables)


def test_a_sound_card_is_tried_once_and_then_trusted(model, picture):
    command = [DARKLING, "bench", model, "--seconds", 0, "--json"]
    assert json.loads(with_trial(*command).stdout)["device"] == "cuda:0"
    assert json.loads(with_trial(*command, STAND_IN_WRONG="cudnnConvolutionBackwardData").stdout)["device"] == "cuda:0"
    other_driver = {"STAND_IN_WRONG": "cudnnConvolutionBackwardData", "STAND_IN_CUDNN": "90500"}
    assert json.loads(with_trial(*command, **other_driver).stdout)["device"] == "cpu"


@pytest.mark.parametrize("wrong", ["cudnnConvolutionForward", "cudnnConvolutionBackwardFilter"])
def test_a_card_that_computes_wrongly_is_caught_at_first_use(model, picture, wrong):
    command = [DARKLING, "detect", model, picture]
    done = with_trial(*command, STAND_IN_WRONG=wrong)
    assert done.stdout == run(*command, "--device", "cpu").stdout
    assert "cpu runs in place of a GPU" in done.stderr
    assert "computes wrongly" in done.stderr
    for words in ["selftest", "--quick"], ["detect", model, picture, "--precision", "fp16"]:
        assert "computes wrongly" in with_trial(DARKLING, *words, status=1, STAND_IN_WRONG=wrong).stderr
    refusal = with_trial(*command, "--device", "cuda", status=1).stderr
    assert "computes wrongly" in refusal
    Path(re.search(r"until (.*) is deleted", refusal)[1]).unlink()
    assert "2 objects" in with_trial(*command, "--device", "cuda").stdout


@pytest.mark.parametrize(
    ("precision", "variables"),
    [
        ("fp32", {}),
        ("tf32", {"STAND_IN_FAIL": "algorithm1"}),
        ("fp16", {}),
        ("bf16", {}),
        ("fp16", {"DARKLING_NO_CUDNN": "1"}),
    ],
)
def test_the_selftest_passes(precision, variables):
    done = on_stand_ins(
        DARKLING, "selftest", "--device", "cuda", "--quick", "--json", "--precision", precision, **variables
    )
    report = json.loads(done.stdout)
    assert report["passed"]
    assert ("without cuDNN" in report["description"]) == ("DARKLING_NO_CUDNN" in variables)


def test_the_device_suite_passes():
    chosen = "--gtest_filter=Gpu.RandomGraphs*:Gpu.TheHost*:Gpu.Threads*:Gpu.Only*:*AsBytes*:Gpu.Pictures*:Gpu.Looking*"
    assert "8 tests" in on_stand_ins(BUILD / "bin/darkling_tests", chosen, DARKLING_TEST_DEVICE="cuda").stdout


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        ("", None),
        ("cudnnCreate", "slower than cuDNN"),
        ("cudnnGetConvolutionForwardAlgorithm", "no suitable algorithm"),
        ("algorithm2", "the next one runs"),
        ("algorithm2,algorithm3", "slower than cuDNN"),
        ("cuStreamBeginCapture", "slower than a CUDA graph"),
        ("cuStreamEndCapture", "slower than a CUDA graph"),
        ("cuGraphInstantiateWithFlags", "slower than a CUDA graph"),
    ],
)
def test_a_fallback_is_told_once_and_changes_no_result(model, picture, failing, words):
    command = [DARKLING, "detect", model, picture, picture, "--device"]
    done = on_stand_ins(*command, "cuda", STAND_IN_FAIL=failing)
    assert done.stdout == run(*command, "cpu").stdout
    assert done.stderr.count(words) == 1 if words else not done.stderr


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"STAND_IN_FAIL": "cuInit"}, "cuInit failed"),
        ({"STAND_IN_FAIL": "cublasCreate"}, "cublasCreate"),
        ({"STAND_IN_FAIL": "cuMemAlloc"}, "of memory on cuda:0"),
        ({"STAND_IN_FREE_MB": "32"}, "running this network needs"),
        ({"STAND_IN_FAIL": "cuLaunchKernel"}, "cuLaunchKernel of copy_tensor"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing_behind(model, picture, variables, words):
    assert words in on_stand_ins(DARKLING, "detect", model, picture, "--device", "cuda", status=1, **variables).stderr


def test_timed_algorithms_are_used_and_remembered(model, picture):
    """The stand-in times its last algorithm fastest, and ranks another first."""
    command = [DARKLING, "detect", model, picture, "--device", "cuda"]
    for failing in "algorithm2", "algorithm2,cudnnFindConvolutionForwardAlgorithm":
        done = on_stand_ins(*command, DARKLING_TUNE_CUDNN="1", STAND_IN_FAIL=failing)
        assert "2 objects" in done.stdout
        assert not done.stderr


def test_an_integrated_gpu_may_use_the_hosts_memory(model, picture):
    done = on_stand_ins(
        DARKLING, "detect", model, picture, "--device", "cuda", STAND_IN_FREE_MB="1", STAND_IN_SHARED="1"
    )
    assert "2 objects" in done.stdout


def test_an_older_driver_gets_cuda_12_from_where_pip_puts_it():
    home = Path("env/lib/python3.11/site-packages/nvidia/cublas/lib").absolute()
    home.mkdir(parents=True)
    shutil.copy(STAND_INS / "libcublas.so.13", home / "libcublas.so.12")
    done = on_stand_ins(DARKLING, "devices", "--json", VIRTUAL_ENV=str(Path("env").absolute()), STAND_IN_CUDA="12")
    libraries = {one["name"]: one["libraries"] for one in json.loads(done.stdout)["devices"]}["cuda:0"]
    assert len(libraries) == 6
    assert "libcublas.so.12" in libraries[2]


def test_an_old_card_gets_cuda_12_from_beside_the_program_and_no_cudnn_that_has_dropped_it(model, picture):
    home = Path("env/lib/python3.11/dist-packages/nvidia/cublas/lib")
    home.mkdir(parents=True)
    (home / "libcublas.so.12").symlink_to(STAND_INS / "libcublas.so.13")
    Path("env/bin").mkdir()
    program = shutil.copy(DARKLING, "env/bin")
    done = on_stand_ins(program, "detect", model, picture, "--device", "cuda", STAND_IN_SM="61", STAND_IN_CUDNN="91100")
    assert "2 objects" in done.stdout
    assert "cuDNN 9.11 does not support sm_61" in done.stderr
    refusal = on_stand_ins(DARKLING, "detect", model, picture, "--device", "cuda", status=1, STAND_IN_SM="61").stderr
    assert "libcublas.so.12" in refusal


def test_auto_infers_in_fp16_and_trains_in_bf16_as_two_graphs(model, squares):
    words = ["--device", "cuda", "--precision", "auto"]
    done = on_stand_ins(DARKLING, "selftest", *words, "--quick", status=None, STAND_IN_IDLE="1")
    assert "in fp16" in done.stdout

    def calls_in(steps):
        command = [DARKLING, "train", "--backbone", "none", "--data", squares, "--steps", steps, "--out", steps]
        told = on_stand_ins(*command, *words, "--no-augment", STAND_IN_IDLE="1").stderr
        assert "in bf16" in told
        return int(re.findall(r"had (\d+) calls", told)[-1])

    assert calls_in(40) - calls_in(20) <= 20 * 16


@pytest.mark.parametrize(("ranks", "failing"), [(1, ""), (1, "algorithm2,algorithm3"), (2, ""), (2, "ncclGetUniqueId")])
def test_training_follows_the_cpu_even_if_a_library_fails(squares, ranks, failing):
    Path("net.cfg").write_text(
        cfg_text(
            "[net] width=16 height=16 channels=3 batch=4 subdivisions=2 adamw=1 learning_rate=0.01 clip_norm=10 "
            f"{convolution(4, 2) * 2} [convolutional] filters=6 activation=linear [boxes] layers=2 classes=2"
        )
    )
    words = [DARKLING, "train", "net.cfg", "--data", squares, "--steps", 4, "--threads", 1, "--device"]
    launcher = [*MPIRUN, "-np", ranks] if ranks > 1 else []
    done = on_stand_ins(*launcher, *words, "cuda", "--out", "cuda", STAND_IN_FAIL=failing)
    assert ("summed through MPI" in done.stderr) == (ranks > 1)
    run(*words, "cpu", "--out", "cpu")
    assert losses_in("cuda") == pytest.approx(losses_in("cpu"), rel=1e-3)
