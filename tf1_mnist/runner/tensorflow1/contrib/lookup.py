"""The lookup tables with which exported models map class indices to names."""

from tensorflow.python.ops import lookup_ops

from tf1_mnist.runner.patching.wrappers import accept_old_keywords

index_table_from_tensor = accept_old_keywords(
    lookup_ops.index_table_from_tensor, mapping="vocabulary_list"
)
index_to_string_table_from_tensor = accept_old_keywords(
    lookup_ops.index_to_string_table_from_tensor, mapping="vocabulary_list"
)
