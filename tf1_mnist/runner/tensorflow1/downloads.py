"""Serves a program's own requests for MNIST, at its usual URLs, from the bundled files."""

import email.message
import gzip
import io
import logging
import pickle
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tf1_mnist import data
from tf1_mnist.data.sources import BUNDLED_DIRECTORY
from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function

_logger = logging.getLogger(__name__)

_IDX_URL_PATTERN = (
    r"(yann\.lecun\.com/exdb|storage\.googleapis\.com/cvdf-datasets"
    r"|ossci-datasets\.s3\.amazonaws\.com|azureopendatastorage\.blob\.core\.windows\.net"
    r"|s3\.amazonaws\.com/lasagne/recipes/datasets|data\.mxnet\.io/data)/mnist"
    r"|(raw\.githubusercontent\.com/fgnt/mnist|github\.com/fgnt/mnist/raw)/master"
)
_THEANO_URL_PATTERN = (
    r"(deeplearning\.net|iro\.umontreal\.ca/~lisa/deep)/data/mnist"
    r"|(github|raw\.githubusercontent)\.com/mnielsen/neural-networks-and-deep-learning"
    r"(/raw)?/master/data"
)
_KERAS_URL_PATTERN = (
    r"s3\.amazonaws\.com/img-datasets|storage\.googleapis\.com/tensorflow/tf-keras-datasets"
)
# Programs check these sizes. The bundled files are smaller, and gzip ignores trailing zeros.
_ORIGINAL_SIZES = {
    "train-images-idx3-ubyte.gz": 9_912_422,
    "train-labels-idx1-ubyte.gz": 28_881,
    "t10k-images-idx3-ubyte.gz": 1_648_877,
    "t10k-labels-idx1-ubyte.gz": 4_542,
}


def is_mnist_mirror(url: str) -> bool:
    """Return whether `url` is a directory that serves MNIST's four IDX files."""
    return _is_matching_url(_IDX_URL_PATTERN, url)


def get_bundled_content(url: str) -> bytes | None:
    """Return the content of `url` if it is a known copy of MNIST, or else None."""
    base_url, _, name = url.rpartition("/")
    if is_mnist_mirror(base_url) and name in _ORIGINAL_SIZES:
        return (BUNDLED_DIRECTORY / name).read_bytes().ljust(_ORIGINAL_SIZES[name], b"\0")
    for pattern, file_name, encode in _ENCODED_FILES:
        if name == file_name and _is_matching_url(pattern, base_url):
            return encode(data.load_dataset())
    return None


def _is_matching_url(pattern: str, url: str) -> bool:
    return re.fullmatch(rf"https?://(www\.)?({pattern})/*", url) is not None


def _encode_theano_pickle(dataset: data.MnistArrays) -> bytes:
    """Encode three pairs of flat images and labels. The original file divides pixels by 256."""
    images, test_images = (
        split.reshape(len(split), -1) / np.float32(256)
        for split in (dataset.train_images, dataset.test_images)
    )
    labels, test_labels = (
        dataset.train_labels.astype(np.int64),
        dataset.test_labels.astype(np.int64),
    )
    train = images[:50_000], labels[:50_000]
    validation = images[50_000:], labels[50_000:]
    return _compress_pickle((train, validation, (test_images, test_labels)))


def _encode_keras_pickle(dataset: data.MnistArrays) -> bytes:
    train = dataset.train_images, dataset.train_labels
    return _compress_pickle((train, (dataset.test_images, dataset.test_labels)))


def _compress_pickle(value: object) -> bytes:
    return gzip.compress(pickle.dumps(value, protocol=4), compresslevel=1)


def _encode_keras_npz(dataset: data.MnistArrays) -> bytes:
    file = io.BytesIO()
    np.savez(
        file,
        x_train=dataset.train_images,
        y_train=dataset.train_labels,
        x_test=dataset.test_images,
        y_test=dataset.test_labels,
    )
    return file.getvalue()


_ENCODED_FILES: list[tuple[str, str, Callable[[data.MnistArrays], bytes]]] = [
    (_THEANO_URL_PATTERN, "mnist.pkl.gz", _encode_theano_pickle),
    (_KERAS_URL_PATTERN, "mnist.pkl.gz", _encode_keras_pickle),
    (_KERAS_URL_PATTERN, "mnist.npz", _encode_keras_npz),
]


def _open_url(original: Function, opener: object, fullurl: Any, *args: Any, **kwargs: Any) -> Any:
    url = getattr(fullurl, "full_url", fullurl)
    content = get_bundled_content(url)
    if content is None:
        return original(opener, fullurl, *args, **kwargs)
    from urllib.response import addinfourl

    _logger.debug("serving %s from the bundled MNIST", url)
    headers = email.message.Message()
    headers["Content-Length"] = str(len(content))
    return addinfourl(io.BytesIO(content), headers, url, 200)


def _send_request(original: Function, adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
    content = get_bundled_content(request.url)
    if content is None:
        return original(adapter, request, *args, **kwargs)
    import urllib3

    _logger.debug("serving %s from the bundled MNIST", request.url)
    headers = {"Content-Length": str(len(content))}
    response = urllib3.HTTPResponse(io.BytesIO(content), headers, 200, preload_content=False)
    return adapter.build_response(request, response)


PATCHES = [
    Patch.wrap_calls("urllib.request:OpenerDirector.open", _open_url),
    Patch.wrap_calls("requests.adapters:HTTPAdapter.send", _send_request),
]
