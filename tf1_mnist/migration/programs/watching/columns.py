"""For programs whose examples are columns, as in `W @ X`. Keras wants them as rows."""

from collections.abc import Collection, Mapping

import numpy as np


def fed_as_columns(fed: Mapping[str, np.ndarray]) -> set[str]:
    matrices = {name: each for name, each in fed.items() if each.ndim == 2}
    heights, widths = ({each.shape[axis] for each in matrices.values()} for axis in (0, 1))
    is_all = all(name in matrices for name, each in fed.items() if each.size > 1)
    return set(matrices) if is_all and len(widths) == 1 < len(heights) else set()


def taking_rows(graph: bytes, placeholders: Collection[str]) -> bytes:
    """The graph with a transpose behind each of the placeholders."""
    import tensorflow.compat.v1 as tf  # Not before the program does.

    graph_def = tf.GraphDef.FromString(graph)
    turned = {name.partition(":")[0] for name in placeholders}
    for node in list(graph_def.node):
        node.input[:] = [f"{each}/columns" if each in turned else each for each in node.input]
        if node.name in turned:
            node.attr["shape"].shape.dim.reverse()
            order = graph_def.node.add(name=f"{node.name}/order", op="Const")
            order.attr["dtype"].type = tf.int32.as_datatype_enum
            order.attr["value"].tensor.CopyFrom(tf.make_tensor_proto([1, 0]))
            graph_def.node.add(
                name=f"{node.name}/columns",
                op="Transpose",
                input=[node.name, order.name],
                attr={"T": node.attr["dtype"]},
            )
    return graph_def.SerializeToString()
