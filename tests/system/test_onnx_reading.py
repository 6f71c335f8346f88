"""ONNX files on tensors, against ONNX Runtime."""

import shutil
from pathlib import Path

import darkling
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import DARKLING, ROOT, darkling_json, run
from onnx_graphs import Graph, attention_block, ranking_tail, shuffled_blocks, upsampling_blocks
from onnxruntime import quantization


def noise(*shape):
    return np.random.default_rng(1).random(shape, np.float32)


def expected_of(path, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


def ran(model, x, *options):
    np.save("x.npy", x)
    run(DARKLING, "run", model, "--input", "x.npy", "--output", "out", *options)
    return np.load("out/0.npy")


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


@pytest.mark.parametrize("device", ["cpu", "reference", "opencl"])
@pytest.mark.parametrize("build", [shuffled_blocks, attention_block, upsampling_blocks, ranking_tail])
def test_common_blocks_give_the_same_on_every_device(build, device):
    g = Graph("batch", 3, 16, 16)
    x = noise(2, 3, 16, 16)
    expected = expected_of(g.save("net.onnx", build(g)), x)
    assert ran("net.onnx", x, "--device", device) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_chain_over_large_maps_is_exact(threads):
    g = Graph("batch", 3, 371, 364)
    x = g.silu(g.conv("x", 3, 16, 3))
    for size, stride in (3, 1), (5, 1), (3, 2):
        x = g.Relu(g.conv(g.conv(x, 16, 16, size, stride, 16), 16, 16))
    g.save("net.onnx", g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]))
    steps = darkling_json("bench", "net.onnx", "--profile", "--seconds", 0, "--device", "cpu")[0]["steps"]
    assert len(steps) == 2
    x = noise(2, 3, 371, 364)
    assert np.abs(ran("net.onnx", x, "--threads", threads) - expected_of("net.onnx", x)).max() < 1e-4


def test_open_sizes_follow_the_input_and_fixed_ones_refuse_others():
    g = Graph("batch", 3, "height", "width")
    g.save("open.onnx", shuffled_blocks(g))
    for x in noise(1, 3, 8, 20), noise(3, 3, 24, 12):
        assert ran("open.onnx", x) == pytest.approx(expected_of("open.onnx", x), abs=1e-4)
    assert darkling.load("open.onnx", size=(12, 24)).run(x)[0] == pytest.approx(ran("open.onnx", x))
    g = Graph(1, 3, 16, 16)
    with pytest.raises(darkling.Error, match="is fixed to 16x16"):
        darkling.load(g.save("fixed.onnx", shuffled_blocks(g)), size=32)


def test_nodes_may_come_in_any_order():
    g = Graph(1, 3, 16, 16)
    output = g.Trilu(shuffled_blocks(g), 1)
    x = noise(1, 3, 16, 16)
    expected = expected_of(g.save("sorted.onnx", output), x)
    g.nodes.reverse()
    assert ran(g.save("reversed.onnx", output), x) == pytest.approx(expected, abs=1e-4)


def test_channels_last_half_floats_and_external_weights():
    g = Graph(1, 16, 20, 3)
    g.save("last.onnx", g.Transpose(shuffled_blocks(g, g.Transpose("x", perm=[0, 3, 1, 2])), perm=[0, 2, 3, 1]))
    x = noise(1, 16, 20, 3)
    assert ran("last.onnx", x) == pytest.approx(expected_of("last.onnx", x), abs=1e-4)

    g = Graph(1, 3, 16, 20, kind=onnx.TensorProto.FLOAT16)
    g.save("half.onnx", shuffled_blocks(g))
    x = noise(1, 3, 16, 20).astype(np.float16)
    expected = expected_of("half.onnx", x)
    assert ran("half.onnx", x.astype(np.float32)) == pytest.approx(expected, abs=0.02)

    Path("apart").mkdir()
    onnx.save(onnx.load("half.onnx"), "apart/net.onnx", save_as_external_data=True, location="weights.bin")
    assert ran("apart/net.onnx", x.astype(np.float32)) == pytest.approx(expected, abs=0.02)
    Path("apart/weights.bin").rename("weights.bin")
    with pytest.raises(darkling.Error, match=r"weights\.bin"):
        darkling.load("apart/net.onnx")
    model = onnx.load("apart/net.onnx", load_external_data=False)
    for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
        entry.value = "../weights.bin" if entry.key == "location" else entry.value
    Path("apart/net.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(darkling.Error, match="folder"):
        darkling.load("apart/net.onnx")


@pytest.mark.parametrize("per_channel", [False, True])
def test_static_int8_runs_on_the_int8_kernels(per_channel):
    x = noise(1, 3, 32, 32)

    class Once(quantization.CalibrationDataReader):
        inputs = iter([{"x": x}])

        def get_next(self):
            return next(self.inputs, None)

    g = Graph(1, 3, 32, 32)
    g.save("net.onnx", shuffled_blocks(g))
    quantization.quantize_static("net.onnx", "int8.onnx", Once(), per_channel=per_channel, reduce_range=True)
    expected = expected_of("int8.onnx", x)
    assert rms(ran("int8.onnx", x) - expected) < 0.25 * rms(expected_of("net.onnx", x) - expected)
    assert "int8" in run(DARKLING, "bench", "int8.onnx", "--profile", "--seconds", 0, "--device", "cpu").stdout
    with pytest.raises(darkling.Error, match="int8 already"):
        darkling.quantize("int8.onnx", data="x.npy", out="again")


def test_quantizing_makes_a_small_folder_that_stands_alone():
    g = Graph(1, 3, "height", "width")
    g.save("net.onnx", shuffled_blocks(g))
    x = noise(4, 3, 32, 24)
    np.save("x.npy", x)
    assert len(darkling.quantize("net.onnx", data="x.npy", out="small").int8_layers) >= 3
    expected = expected_of("net.onnx", x[:1])
    assert sum(file.stat().st_size for file in Path("small").iterdir()) < 0.6 * Path("net.onnx").stat().st_size
    Path("net.onnx").unlink()
    for device in "cpu", "opencl":
        assert rms(ran("small", x[:1], "--device", device) - expected) < 0.05 * rms(expected)
    with pytest.raises(darkling.Error, match="is fixed to 24x32"):
        darkling.load("small", size=64)


def test_a_stored_int8_folder_still_gives_its_outputs():
    shutil.copytree(ROOT / "tests/fixtures/onnx-int8", "stored")
    g = Graph(1, 3, 16, 16)
    x = noise(1, 3, 16, 16)
    expected = expected_of(g.save("net.onnx", shuffled_blocks(g)), x)
    assert rms(ran("stored", x) - expected) < 0.05 * rms(expected)


def test_what_cannot_be_run_exactly_is_refused_by_name():
    g = Graph(1, 3, 8, 8)
    g.save("det.onnx", g.Det(g.Relu("x")))
    with pytest.raises(darkling.Error, match=r"det\.onnx: node 1 \(Det .Det_1_0.\): this op is not supported"):
        darkling.load("det.onnx")
    g = Graph(1, 3, 8, 8)
    g.save("live.onnx", g.Conv("x", g.Relu("x")))
    with pytest.raises(darkling.Error, match=r"node 1 \(Conv"):
        darkling.load("live.onnx")
    Path("cut.onnx").write_bytes(Path("det.onnx").read_bytes()[:40])
    assert "cut.onnx" in run(DARKLING, "info", "cut.onnx", status=1).stderr
