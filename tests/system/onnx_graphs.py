"""Small ONNX files, written node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`graph.Relu(x)` adds a node and returns its output. Arrays and numbers among the inputs become constants."""

    def __init__(self, *shape, opset=18, kind=onnx.TensorProto.FLOAT):
        self.input = helper.make_tensor_value_info("x", kind, shape)
        self.opset, self.kind, self.nodes, self.constants = opset, kind, [], []
        self.random = np.random.default_rng(0)

    def __getattr__(self, op):
        def add(*inputs, outputs=1, **attributes):
            names = [f"{op}_{len(self.nodes)}_{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(op, [self.named(one) for one in inputs], names, names[0], **attributes))
            return names if outputs > 1 else names[0]

        return add

    def named(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(helper.tensor_dtype_to_np_dtype(self.kind))
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    def conv(self, x, channels, filters, size=1, stride=1, group=1):
        weights = self.weights(filters, channels // group, size, size)
        return self.Conv(x, weights, self.weights(filters), pads=[size // 2] * 4, strides=[stride] * 2, group=group)

    def silu(self, x):
        return self.Mul(x, self.Sigmoid(x))

    def fixed(self, values, after="x"):
        """An output that has these values for any picture."""
        return self.Add(self.Mul(self.ReduceMean(after, keepdims=0), 0.0), np.asarray(values, float))

    def save(self, path, *outputs, producer="", external=False, **metadata):
        results = [helper.make_tensor_value_info(name, self.kind, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", [self.input], results, self.constants)
        sets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=sets, ir_version=8, producer_name=producer)
        helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, path, save_as_external_data=external, size_threshold=0, location="weights.bin")
        return path


def shuffled_blocks(g, x="x"):
    """What small detectors are made of, for three channels and sides that 4 divides."""
    x = g.conv(x, 3, 32, 3, 2)
    x = g.silu(g.BatchNormalization(x, g.weights(32), g.weights(32), g.weights(32), abs(g.weights(32)) + 0.5))
    for _ in range(2):
        kept, worked = g.Split(x, [16, 16], axis=1, outputs=2)
        worked = g.HardSwish(g.conv(g.conv(worked, 16, 16, 3, group=16), 16, 16))
        both = g.Concat(kept, worked, axis=1)
        x = g.Reshape(g.Transpose(g.Reshape(both, [0, 2, 16, -1]), perm=[0, 2, 1, 3]), g.Shape(both))
    x = g.Relu(g.conv(x, 32, 32))
    x = g.Mul(x, g.HardSigmoid(g.conv(g.GlobalAveragePool(x), 32, 32)))
    small = g.silu(g.conv(g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]), 32, 32, 3))
    return g.conv(g.Concat(x, g.Resize(small, "", np.float32([1, 1, 2, 2])), axis=1), 64, 20)


def attention_block(g):
    """A transformer's, for an input of 3 x 16 x 16."""
    x = g.Transpose(g.Reshape(g.Conv("x", g.weights(24, 3, 4, 4), strides=[4, 4]), [0, 24, -1]), perm=[0, 2, 1])
    x = g.Add(x, g.weights(1, 16, 24))
    mixed = g.MatMul(g.LayerNormalization(x, g.weights(24), g.weights(24)), g.weights(24, 72))
    heads = g.Transpose(g.Reshape(mixed, [0, 16, 3, 2, 12]), perm=[2, 0, 3, 1, 4])
    query, key, value = (g.Gather(heads, i) for i in range(3))
    shares = g.Softmax(g.Div(g.MatMul(query, g.Transpose(key, perm=[0, 1, 3, 2])), 12**0.5))
    x = g.Add(x, g.Reshape(g.Transpose(g.MatMul(shares, value), perm=[0, 2, 1, 3]), [0, 16, 24]))
    x = g.Mul(g.Mul(x, 0.5), g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0))
    return g.Gemm(g.ReduceMean(x, [1], keepdims=0), g.weights(5, 24), g.weights(5), transB=1)


def upsampling_blocks(g):
    x = g.PRelu(g.ConvTranspose("x", g.weights(3, 6, 4, 4), strides=[2, 2], pads=[1] * 4), g.weights(6, 1, 1))
    x = g.AveragePool(g.Pad(x, [0, 0, 1, 2, 0, 0, 2, 1], mode="reflect"), kernel_shape=[3, 3], strides=[2, 2])
    x = g.Resize(x, "", np.float32([1, 1, 1.5, 2]), mode="linear", coordinate_transformation_mode="align_corners")
    return g.Resize(x, "", np.float32([1, 1, 2, 0.5]), mode="cubic")


def ranking_tail(g):
    rows = g.Transpose(g.Reshape(g.conv("x", 3, 6, 3, 2), [0, 6, -1]), perm=[0, 2, 1])
    _, best = g.TopK(g.ReduceMax(rows, [2], keepdims=0), [7], outputs=2)
    return g.GatherElements(rows, g.Tile(g.Unsqueeze(best, [2]), [1, 1, 6]), axis=1)
