"""The state that handlers share while they convert one trace."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from tf1_mnist.migration.handlers.moving_averages import MovingAverageFinder
from tf1_mnist.migration.handlers.views import View, ViewTable
from tf1_mnist.migration.ir.layers import Argument, Layer, LayerType, Weights
from tf1_mnist.migration.ir.nodes import Node, UnsupportedError, get_variable_names
from tf1_mnist.migration.rewriters.modes import ModeSolver


class ConversionContext:
    """Creates layers, and records which of their elements make up each converted node.

    Attributes:
        modes: The feed values of training and inference.
        moving_averages: Finds the moving averages of batch statistics.
        views: Maps between layers and views.
        node_views: The view of each data node that has been converted.
        recurrent_layers: The layer of each "Recurrence" node that has been converted.
    """

    def __init__(
        self, modes: ModeSolver, moving_averages: MovingAverageFinder, batch_size: int
    ) -> None:
        self.modes = modes
        self.moving_averages = moving_averages
        self.views = ViewTable(batch_size)
        self.node_views: dict[Node, View] = {}
        self.recurrent_layers: dict[Node, Layer] = {}
        self._layer_cache: dict[Hashable, Layer] = {}

    def get_input_views(self, node: Node) -> list[View]:
        """Return the views of `node.data_inputs`."""
        return [self.node_views[operand] for operand in node.data_inputs]

    def materialize_node(self, node: Node) -> Layer:
        """Return a layer whose result equals `node`, which must have the batch axis first."""
        return self.views.materialize_view(self.node_views[node])

    def add_layer(
        self,
        node: Node,
        layer_type: LayerType,
        inputs: list[Layer],
        arguments: Sequence[Argument] = (),
        *,
        options: Mapping[str, Argument] | None = None,
        weights: Weights | None = None,
        shape: Sequence[int] | None = None,
    ) -> Layer:
        """Create a layer, or return an equal earlier one, as in each step of an unrolled loop.

        Args:
            node: The node that is being converted.
            layer_type: See `Layer`.
            inputs: See `Layer`.
            arguments: See `Layer`.
            options: See `Layer`.
            weights: See `Layer`.
            shape: The result's shape without the batch axis. Defaults to that of the first input.

        Returns:
            The layer.

        Raises:
            UnsupportedError: If a weight depends on the input or on a random op.
        """
        layer = Layer(
            layer_type,
            inputs,
            inputs[0].shape if shape is None else tuple(shape),
            arguments=tuple(arguments),
            options=dict(options or {}),
            weights=weights or {},
            op_name=node.name,
            always_training=node.always_training,
        )
        weight_keys = []
        for role, weight in layer.weights.items():
            if not weight.is_static:
                reason = f"the {role} weight depends on the input or on a random op"
                raise UnsupportedError(node.op, node.name, reason)
            weight_keys.append((*get_variable_names(weight), hash(weight.value.tobytes())))
        key = layer_type, tuple(inputs), repr((layer.arguments, layer.options)), tuple(weight_keys)
        return self._layer_cache.setdefault(key, layer)

    def add_elementwise_layer(
        self,
        node: Node,
        layer_type: LayerType,
        arguments: Sequence[Argument] = (),
        *,
        options: Mapping[str, Argument] | None = None,
    ) -> View:
        """Apply an element-wise layer to `node.data_inputs`, in a layout that needs no reshape.

        The arguments are those of `add_layer`.

        Returns:
            The view of the result.
        """
        views = self.get_input_views(node)
        if len({view.shape for view in views}) > 1:  # The op broadcasts.
            rank = len(node.shape)
            views = [view.reshape((1,) * (rank - view.ndim) + view.shape) for view in views]
            order = self.views.find_source_axis_order(max(views, key=np.size))
            inputs = [self.views.materialize_view(view.transpose(order)) for view in views]
            shape = [node.shape[axis] for axis in order[1:]]
            layer = self.add_layer(
                node, layer_type, inputs, arguments, options=options, shape=shape
            )
            return self.views.get_view(layer).transpose(np.argsort(order))
        is_vector = views[0].ndim == 1
        if is_vector:  # Layers need a feature axis.
            views, feature_axis = [view[:, None] for view in views], -1
        else:
            feature_axis = self.views.find_feature_axis(views[0])
        inputs, restore_layout = self.views.materialize_along_axis(views, feature_axis)
        view = restore_layout(self.add_layer(node, layer_type, inputs, arguments, options=options))
        return view[:, 0] if is_vector else view
