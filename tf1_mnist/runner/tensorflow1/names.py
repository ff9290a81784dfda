"""Aliases for the TensorFlow 1 names that `tf.compat.v1` lacks or has changed.

See `patching.aliases` for the syntax of a target.
"""

from tf1_mnist.runner.errors import REAL_TF1_HINT

ALIASES_BY_SECTION: dict[str, dict[str, str]] = {
    "The MNIST loader": {
        "tf.examples.tutorials.mnist.input_data": ".tensorflow1.input_data",
        "tf.examples.tutorials.mnist.mnist": ".tensorflow1.feed_forward",
        "tf.contrib.learn.datasets.mnist": ".tensorflow1.input_data",
        "tf.contrib.learn.datasets.base.Datasets": ".tensorflow1.input_data:Datasets",
        "tf.contrib.learn.datasets.base.maybe_download": ".tensorflow1.input_data:maybe_download",
        "tf.contrib.learn.datasets.load_dataset": ".tensorflow1.input_data:load_dataset",
        "tf.contrib.learn.python.learn": "tf.contrib.learn",
        "tf.keras.datasets.mnist.load_data": ".tensorflow1.input_data:load_data",
    },
    "Layers and cells": {
        "tf.layers": "tf_keras.api._v1.keras.__internal__.legacy.layers",
        "tf.nn.rnn_cell": "tf_keras.api._v1.keras.__internal__.legacy.rnn_cell",
        "tf.nn.rnn_cell.InputProjectionWrapper": (
            ".tensorflow1.contrib.cells:InputProjectionWrapper"
        ),
        "tf.nn.rnn_cell.OutputProjectionWrapper": (
            ".tensorflow1.contrib.cells:OutputProjectionWrapper"
        ),
        "tf.nn.rnn_cell.linear": ".tensorflow1.contrib.cells:linear",
        "tf.nn.rnn_cell._linear": ".tensorflow1.contrib.cells:linear",
    },
    "tf.contrib": {
        "tf.contrib.rnn": "tf.nn.rnn_cell",
        "tf.contrib.rnn.LSTMBlockCell": "tf1_mnist.tf_compat.block_cells:LSTMBlockCell",
        "tf.contrib.rnn.LSTMBlockFusedCell": "tf1_mnist.tf_compat.block_cells:LSTMBlockFusedCell",
        "tf.contrib.rnn.LayerRNNCell": "tf_keras.src.layers.rnn.legacy_cells:LayerRNNCell",
        "tf.contrib.rnn.AttentionCellWrapper": ".tensorflow1.contrib.cells:AttentionCellWrapper",
        "tf.contrib.rnn.GRUBlockCell": ".tensorflow1.contrib.cells:GRUBlockCell",
        "tf.contrib.rnn.GRUBlockCellV2": ".tensorflow1.contrib.cells:GRUBlockCellV2",
        "tf.contrib.rnn.LayerNormBasicLSTMCell": (
            ".tensorflow1.contrib.cells:LayerNormBasicLSTMCell"
        ),
        "tf.contrib.rnn.core_rnn_cell": "tf.contrib.rnn",
        "tf.contrib.rnn.rnn_cell": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.core_rnn": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.core_rnn_cell": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.core_rnn_cell_impl": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.gru_ops": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.lstm_ops": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.rnn": "tf.contrib.rnn",
        "tf.contrib.rnn.python.ops.rnn_cell": "tf.contrib.rnn",
        "tf.contrib.rnn.static_rnn": "tf.nn.static_rnn",
        "tf.contrib.rnn.static_bidirectional_rnn": "tf.nn.static_bidirectional_rnn",
        "tf.contrib.rnn.static_state_saving_rnn": "tf.nn.static_state_saving_rnn",
        "tf.contrib.rnn.stack_bidirectional_rnn": (
            ".tensorflow1.contrib.rnn:stack_bidirectional_rnn"
        ),
        "tf.contrib.rnn.stack_bidirectional_dynamic_rnn": (
            ".tensorflow1.contrib.rnn:stack_bidirectional_dynamic_rnn"
        ),
        "tf.contrib.learn.run_n": ".tensorflow1.contrib.rnn:run_n",
        "tf.contrib.slim": "tf_slim",
        "tf.contrib.layers": "tf_slim",
        "tf.contrib.framework": "tf_slim",
        "tf.contrib.losses": "tf_slim.losses",
        "tf.contrib.metrics": "tf_slim.metrics",
        "tf.contrib.layers.python.layers.layers": "tf_slim.layers.layers",
        "tf.contrib.layers.python.layers.initializers": "tf_slim.layers.initializers",
        "tf.contrib.layers.python.layers.regularizers": "tf_slim.layers.regularizers",
        "tf.contrib.layers.python.layers.utils": "tf_slim.layers.utils",
        "tf.contrib.layers.python.layers": "tf_slim",
        "tf.contrib.layers.summaries": "tf_slim.layers.summaries",
        "tf.contrib.slim.python.slim": "tf.contrib.slim",
        "tf.contrib.slim.data": "tf_slim.data",
        "tf.contrib.slim.nets": "tf_slim.nets",
        "tf.contrib.framework.python.ops": "tf_slim",
        "tf.contrib.framework.python.ops.variables": "tf_slim.ops.variables",
        "tf.contrib.framework.get_name_scope": "tensorflow.python.framework.ops:get_name_scope",
        "tf.contrib.framework.deprecated": "tensorflow.python.util.deprecation:deprecated",
        "tf.contrib.metrics.confusion_matrix": "tf.confusion_matrix",
        "tf.contrib.framework.init_from_checkpoint": "tf.train.init_from_checkpoint",
        "tf.contrib.framework.list_variables": "tf.train.list_variables",
        "tf.contrib.framework.load_checkpoint": "tf.train.load_checkpoint",
        "tf.contrib.framework.load_variable": "tf.train.load_variable",
        "tf.contrib.framework.argsort": "tf.argsort",
        "tf.contrib.framework.is_tensor": "tf.is_tensor",
        "tf.contrib.framework.nest": "tf.nest",
        "tf.contrib.framework.sort": "tf.sort",
        "tf.contrib.framework.smart_cond": "tensorflow.python.framework.smart_cond:smart_cond",
        "tf.contrib.keras": "tf.keras",
        "tf.contrib.distributions": "tf.distributions",
        "tf.contrib.util.make_ndarray": "tf.make_ndarray",
        "tf.contrib.util.make_tensor_proto": "tf.make_tensor_proto",
        "tf.contrib.distributions.Independent": ".tensorflow1.contrib.distributions:Independent",
        "tf.contrib.distributions.MultivariateNormalDiag": (
            ".tensorflow1.contrib.distributions:MultivariateNormalDiag"
        ),
        "tf.contrib.util.constant_value": "tf.get_static_value",
        "tf.contrib.summary": "tensorflow.python.ops.summary_ops_v2",
        "tf.contrib.summary.create_summary_file_writer": "tf.contrib.summary.create_file_writer",
        "tf.contrib.summary.all_summary_ops": "tf.summary.all_v2_summary_ops",
        "tf.contrib.training": "tf_slim.training.training",
        "tf.contrib.training.HParams": ".tensorflow1.contrib.hparams:HParams",
        "tf.contrib.training.checkpoints_iterator": "tf.train.checkpoints_iterator",
        "tf.contrib.training.evaluate_once": "tf_slim.training.evaluation:evaluate_once",
        "tf.contrib.training.evaluate_repeatedly": (
            "tf_slim.training.evaluation:evaluate_repeatedly"
        ),
        "tf.contrib.training.StopAfterNEvalsHook": (
            "tf_slim.training.evaluation:StopAfterNEvalsHook"
        ),
        "tf.contrib.training.SummaryAtEndHook": "tf_slim.training.evaluation:SummaryAtEndHook",
        "tf.contrib.opt.AdaMaxOptimizer": ".tensorflow1.contrib.optimizers:AdaMaxOptimizer",
        "tf.contrib.opt.AdamWOptimizer": ".tensorflow1.contrib.optimizers:AdamWOptimizer",
        "tf.contrib.opt.LazyAdamOptimizer": ".tensorflow1.contrib.optimizers:LazyAdamOptimizer",
        "tf.contrib.opt.MomentumWOptimizer": ".tensorflow1.contrib.optimizers:MomentumWOptimizer",
        "tf.contrib.opt.NadamOptimizer": ".tensorflow1.contrib.optimizers:NadamOptimizer",
        "tf.contrib.opt.extend_with_decoupled_weight_decay": (
            ".tensorflow1.contrib.optimizers:extend_with_decoupled_weight_decay"
        ),
        "tf.contrib.image.rotate": ".tensorflow1.contrib.image:rotate",
        "tf.contrib.image.transform": ".tensorflow1.contrib.image:transform",
        "tf.contrib.image.translate": ".tensorflow1.contrib.image:translate",
        "tf.contrib.image.angles_to_projective_transforms": (
            ".tensorflow1.contrib.image:angles_to_projective_transforms"
        ),
        "tf.contrib.image.translations_to_projective_transforms": (
            ".tensorflow1.contrib.image:translations_to_projective_transforms"
        ),
        "tf.contrib.image.python.ops.image_ops": "tf.contrib.image",
        "tf.contrib.nn.deprecated_flipped_sigmoid_cross_entropy_with_logits": (
            "tf.nn.sigmoid_cross_entropy_with_logits"
        ),
        "tf.contrib.nn.deprecated_flipped_softmax_cross_entropy_with_logits": (
            "tf.nn.softmax_cross_entropy_with_logits"
        ),
        "tf.contrib.nn.deprecated_flipped_sparse_softmax_cross_entropy_with_logits": (
            "tf.nn.sparse_softmax_cross_entropy_with_logits"
        ),
        "tf.contrib.autograph": "tf.autograph",
        "tf.contrib.lite": "tf.lite",
        "tf.contrib.lookup": "tensorflow.python.ops.lookup_ops",
        "tf.contrib.lookup.index_table_from_tensor": (
            ".tensorflow1.contrib.lookup:index_table_from_tensor"
        ),
        "tf.contrib.lookup.index_to_string_table_from_tensor": (
            ".tensorflow1.contrib.lookup:index_to_string_table_from_tensor"
        ),
        "tf.contrib.factorization.KMeans": "tensorflow.python.ops.clustering_ops:KMeans",
        "tf.contrib.tensorboard.plugins.projector": "tensorboard.plugins.projector",
        "tf.contrib.deprecated": "tensorflow.python.ops.logging_ops",
    },
    "tf.contrib.data": {
        "tf.contrib.data": "tf.data.experimental",
        "tf.contrib.data.Dataset": "tf.data.Dataset",
        "tf.contrib.data.Iterator": "tf.data.Iterator",
        "tf.contrib.data.FixedLengthRecordDataset": "tf.data.FixedLengthRecordDataset",
        "tf.contrib.data.TextLineDataset": "tf.data.TextLineDataset",
        "tf.contrib.data.TFRecordDataset": "tf.data.TFRecordDataset",
        "tf.contrib.data.batch_and_drop_remainder": (
            ".tensorflow1.datasets:batch_and_drop_remainder"
        ),
        "tf.data.experimental.shuffle_and_repeat": ".tensorflow1.datasets:shuffle_and_repeat",
    },
    "tf.contrib.eager": {
        "tf.contrib.eager.enable_eager_execution": "tf.enable_eager_execution",
        "tf.contrib.eager.executing_eagerly": "tf.executing_eagerly",
        "tf.contrib.eager.custom_gradient": "tf.custom_gradient",
        "tf.contrib.eager.function": "tf.function",
        "tf.contrib.eager.make_template": "tf.make_template",
        "tf.contrib.eager.GradientTape": "tf.GradientTape",
        "tf.contrib.eager.TensorSpec": "tf.TensorSpec",
        "tf.contrib.eager.in_eager_mode": "tf.executing_eagerly",
        "tf.contrib.eager.run": "tensorflow.python.framework.ops:eager_run",
        "tf.contrib.eager.defun": "tf.function",
        "tf.contrib.eager.py_func": "tf.py_function",
        "tf.contrib.eager.Checkpoint": "tf.train.Checkpoint",
        "tf.contrib.eager.Checkpointable": "tensorflow.python.module.module:Module",
        "tf.contrib.eager.EagerVariableStore": (
            "tensorflow.python.ops.variable_scope:EagerVariableStore"
        ),
        "tf.contrib.eager.Iterator": "builtins:iter",
        "tf.contrib.eager.Variable": "tensorflow.python.ops.resource_variable_ops:ResourceVariable",
        "tf.contrib.eager.implicit_gradients": "tensorflow.python.eager.backprop:implicit_grad",
        "tf.contrib.eager.implicit_value_and_gradients": (
            "tensorflow.python.eager.backprop:implicit_val_and_grad"
        ),
        "tf.contrib.eager.gradients_function": (
            "tensorflow.python.eager.backprop:gradients_function"
        ),
        "tf.contrib.eager.value_and_gradients_function": (
            "tensorflow.python.eager.backprop:val_and_grad_function"
        ),
        "tf.contrib.eager.num_gpus": "tensorflow.python.eager.context:num_gpus",
        "tf.contrib.eager.DEVICE_PLACEMENT_EXPLICIT": (
            "tensorflow.python.eager.context:DEVICE_PLACEMENT_EXPLICIT"
        ),
        "tf.contrib.eager.DEVICE_PLACEMENT_SILENT": (
            "tensorflow.python.eager.context:DEVICE_PLACEMENT_SILENT"
        ),
        "tf.contrib.eager.DEVICE_PLACEMENT_WARN": (
            "tensorflow.python.eager.context:DEVICE_PLACEMENT_WARN"
        ),
        "tf.contrib.eager.Network": ".tensorflow1.contrib.eager:Network",
        "tf.contrib.eager.Saver": ".tensorflow1.contrib.eager:Saver",
        "tf.contrib.eager.Sequential": ".tensorflow1.contrib.eager:Sequential",
        "tf.contrib.eager.get_optimizer_variables": (
            ".tensorflow1.contrib.eager:get_optimizer_variables"
        ),
        "tf.contrib.eager.restore_variables_on_create": (
            ".tensorflow1.contrib.eager:restore_variables_on_create"
        ),
        "tf.contrib.eager.metrics.Accuracy": ".tensorflow1.contrib.eager:Accuracy",
        "tf.contrib.eager.metrics.Mean": ".tensorflow1.contrib.eager:Mean",
        "tf.contrib.eager.python.tfe": "tf.contrib.eager",
    },
    "Renamed by TensorFlow 1.0": {
        "tf.mul": "tf.multiply",
        "tf.sub": "tf.subtract",
        "tf.neg": "tf.negative",
        "tf.inv": "tf.reciprocal",
        "tf.pack": "tf.stack",
        "tf.unpack": "tf.unstack",
        "tf.select": "tf.where",
        "tf.complex_abs": "tf.abs",
        "tf.listdiff": "tf.setdiff1d",
        "tf.list_diff": "tf.setdiff1d",
        "tf.concat_v2": "tensorflow.python.ops.array_ops:concat",
        "tf.image.per_image_whitening": "tf.image.per_image_standardization",
        "tf.nn.rnn": ".tensorflow1.tf0_cells:rnn",
        "tf.nn.bidirectional_rnn": ".tensorflow1.tf0_cells:bidirectional_rnn",
        "tf.nn.deconv2d": "tf.nn.conv2d_transpose",
        "tf.nn.state_saving_rnn": "tf.nn.static_state_saving_rnn",
        "tf.train.SummaryWriter": "tf.summary.FileWriter",
        "tf.train.SummaryWriterCache": "tf.summary.FileWriterCache",
        "tf.train.SyncReplicasOptimizerV2": "tf.train.SyncReplicasOptimizer",
        "tf.scalar_summary": "tensorflow.python.ops.logging_ops:scalar_summary",
        "tf.histogram_summary": "tensorflow.python.ops.logging_ops:histogram_summary",
        "tf.image_summary": "tensorflow.python.ops.logging_ops:image_summary",
        "tf.audio_summary": "tensorflow.python.ops.logging_ops:audio_summary",
        "tf.merge_summary": "tensorflow.python.ops.logging_ops:merge_summary",
        "tf.merge_all_summaries": "tensorflow.python.ops.logging_ops:merge_all_summaries",
        "tf.batch_cholesky": "tf.cholesky",
        "tf.batch_cholesky_solve": "tf.cholesky_solve",
        "tf.batch_matrix_band_part": "tf.matrix_band_part",
        "tf.batch_matrix_determinant": "tf.matrix_determinant",
        "tf.batch_matrix_diag": "tf.matrix_diag",
        "tf.batch_matrix_diag_part": "tf.matrix_diag_part",
        "tf.batch_matrix_inverse": "tf.matrix_inverse",
        "tf.batch_matrix_set_diag": "tf.matrix_set_diag",
        "tf.batch_matrix_solve": "tf.matrix_solve",
        "tf.batch_matrix_solve_ls": "tf.matrix_solve_ls",
        "tf.batch_matrix_transpose": "tf.matrix_transpose",
        "tf.batch_matrix_triangular_solve": "tf.matrix_triangular_solve",
        "tf.batch_self_adjoint_eig": "tf.self_adjoint_eig",
        "tf.batch_self_adjoint_eigvals": "tf.self_adjoint_eigvals",
        "tf.batch_svd": "tf.svd",
        "tf.batch_fft": "tf.fft",
        "tf.batch_fft2d": "tf.fft2d",
        "tf.batch_fft3d": "tf.fft3d",
        "tf.batch_ifft": "tf.ifft",
        "tf.batch_ifft2d": "tf.ifft2d",
        "tf.batch_ifft3d": "tf.ifft3d",
    },
    "Arguments that TensorFlow 1.0 changed (both forms work)": {
        "tf.concat": ".tensorflow1.tf0:concat",
        "tf.split": ".tensorflow1.tf0:split",
        "tf.split_v": ".tensorflow1.tf0:split_v",
        "tf.sparse_split": ".tensorflow1.tf0:sparse_split",
        "tf.reverse": ".tensorflow1.tf0:reverse",
        "tf.batch_matmul": ".tensorflow1.tf0:batch_matmul",
        "tf.zeros_initializer": ".tensorflow1.tf0:zeros_initializer",
        "tf.ones_initializer": ".tensorflow1.tf0:ones_initializer",
        "tf.div": ".tensorflow1.tf0:div",
        "tf.floordiv": ".tensorflow1.tf0:floordiv",
        "tf.mod": ".tensorflow1.tf0:mod",
        "tf.initialize_all_variables": ".tensorflow1.tf0:initialize_all_variables",
        "tf.nn.softmax_cross_entropy_with_logits": (
            ".tensorflow1.tf0:softmax_cross_entropy_with_logits"
        ),
        "tf.nn.sparse_softmax_cross_entropy_with_logits": (
            ".tensorflow1.tf0:sparse_softmax_cross_entropy_with_logits"
        ),
        "tf.nn.sigmoid_cross_entropy_with_logits": (
            ".tensorflow1.tf0:sigmoid_cross_entropy_with_logits"
        ),
        "tf.nn.weighted_cross_entropy_with_logits": (
            ".tensorflow1.tf0:weighted_cross_entropy_with_logits"
        ),
        "tf.nn.nce_loss": ".tensorflow1.tf0:nce_loss",
        "tf.nn.sampled_softmax_loss": ".tensorflow1.tf0:sampled_softmax_loss",
        "tf.nn.softmax": ".tensorflow1.tf0:softmax",
        "tf.nn.log_softmax": ".tensorflow1.tf0:log_softmax",
        "tf.nn.dynamic_rnn": ".tensorflow1.tf0_cells:dynamic_rnn",
        "tf.image.resize_images": ".tensorflow1.tf0:resize_images",
    },
    "Flags": {
        "tf.app.flags": ".tensorflow1.flags",
        "tf.flags": ".tensorflow1.flags",
        "tf.python.platform.flags": ".tensorflow1.flags",
        "tf.python.platform.app.run": ".tensorflow1.flags:run",
        "tf.app.run": ".tensorflow1.flags:run",
    },
    "Private modules that tutorials and tf_slim import": {
        "tf.models.rnn.rnn": "tensorflow.python.ops.rnn",
        "tf.models.rnn.rnn_cell": "tf.nn.rnn_cell",
        "tf.python.ops.rnn_cell": "tf.nn.rnn_cell",
        "tf.python.ops.rnn.rnn": "tf.nn.rnn",
        "tf.python.ops.rnn.bidirectional_rnn": "tf.nn.bidirectional_rnn",
        "tf.python.ops.rnn.state_saving_rnn": "tf.nn.state_saving_rnn",
        "tf.python.ops.rnn_cell_impl._linear": "tf.nn.rnn_cell._linear",
        "tf.python.ops.gen_nn_ops._relu_grad": "tensorflow.python.ops.gen_nn_ops:relu_grad",
        "tf.python.ops.gen_nn_ops._max_pool_grad": "tensorflow.python.ops.gen_nn_ops:max_pool_grad",
        "tf.python.ops.constant_op": "tensorflow.python.framework.constant_op",
        "tf.python.ops.array_ops.pack": "tf.pack",
        "tf.python.ops.array_ops.unpack": "tf.unpack",
        "tf.python.ops.array_ops.stack": "tf.stack",
        "tf.python.ops.array_ops.unstack": "tf.unstack",
        "tf.python.ops.math_ops.mul": "tf.mul",
        "tf.python.ops.math_ops.sub": "tf.sub",
        "tf.python.ops.math_ops.neg": "tf.neg",
        "tf.python.ops.math_ops.select": "tf.select",
        "tf.python.ops.control_flow_ops.Assert": "tf.Assert",
        "tf.python.ops.control_flow_ops.case": "tf.case",
        "tf.python.ops.control_flow_ops.cond": "tf.cond",
        "tf.python.ops.control_flow_ops.while_loop": "tf.while_loop",
        "tf.python.ops.variable_scope.variable": "tf.Variable",
        "tf.python.ops.tensor_array_ops.TensorArray.pack": "tf.TensorArray.stack",
        "tf.python.ops.tensor_array_ops.TensorArray.unpack": "tf.TensorArray.unstack",
        "tf.python.framework.ops.Tensor": "tf.Tensor",
        "tf.python.framework.ops.IndexedSlices": "tf.IndexedSlices",
        "tf.python.layers.normalization.BatchNormalization": "tf.layers.BatchNormalization",
        "tf.python.platform.gfile.GFile.Size": "tf.gfile.GFile.size",
        "tf.python.ops.nn.dynamic_rnn": "tf.nn.dynamic_rnn",
        "tf.python.client.graph_util": "tf.graph_util",
        "tf.python.framework.graph_util.convert_variables_to_constants": (
            "tf.graph_util.convert_variables_to_constants"
        ),
        "tf.python.pywrap_tensorflow.NewCheckpointReader": "tf.train.NewCheckpointReader",
        "tf.python.training.training_ops": "tensorflow.python.ops.gen_training_ops",
        "tf.python.util.nest.is_sequence": "tf.nest.is_nested",
        "tf.python.control_flow_ops": "tensorflow.python.ops.control_flow_ops",
    },
}

# The longest key that is a prefix of an unsupported name gives its hint.
UNSUPPORTED_NAME_HINTS: dict[str, str] = {
    "tf.contrib.tensor_forest": f"Use TensorFlow Decision Forests, {REAL_TF1_HINT}",
    "tf.contrib.boosted_trees": f"Use TensorFlow Decision Forests, {REAL_TF1_HINT}",
    "tf.contrib.cudnn_rnn": f"Use tf.contrib.rnn.LSTMBlockFusedCell, {REAL_TF1_HINT}",
    "tf.contrib.eager": f"Use TensorFlow 2 and tf.GradientTape, {REAL_TF1_HINT}",
    "tf.contrib": f"Replace it, {REAL_TF1_HINT}",
    "tf.examples": "Copy the module from TensorFlow's r1.15 branch into the program's directory.",
    "tf.models": "Copy the module from the tensorflow/models repository.",
    "tf.nn.seq2seq": "Run the file on real TensorFlow 0.12.",
    "tf.nn.rnn_cell.EmbeddingWrapper": "Call tf.nn.embedding_lookup on the inputs instead.",
}
