"""scikit-learn's functions that fetch MNIST, served from the bundled files."""

import re
from typing import Any

import numpy as np
from sklearn import datasets, utils

from tf1_mnist.data import load_dataset
from tf1_mnist.runner.errors import UnsupportedError
from tf1_mnist.runner.patching.wrappers import Function, wrap

_OPENML_ID = 554


def _load_mnist(*, sort_by_label: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the training set followed by the test set, as rows of 784 pixels."""
    dataset = load_dataset()
    images = np.concatenate([dataset.train_images, dataset.test_images]).reshape(-1, 784)
    labels = np.concatenate([dataset.train_labels, dataset.test_labels])
    if sort_by_label:
        order = np.lexsort([labels, np.arange(len(labels)) >= len(dataset.train_labels)])
        return images[order], labels[order]
    return images, labels


def fetch_mldata(dataname: str, *_: object, **__: object) -> utils.Bunch:
    """Return MNIST with each split sorted by label, as mldata.org served it.

    Raises:
        UnsupportedError: If `dataname` is another dataset.
    """
    if re.sub(r"\W", "", dataname).lower() != "mnistoriginal":
        raise UnsupportedError(
            f"mldata.org is gone, and only 'MNIST original' is bundled. Look for {dataname!r} "
            "with sklearn.datasets.fetch_openml."
        )
    images, labels = _load_mnist(sort_by_label=True)
    return utils.Bunch(
        data=images,
        target=labels.astype(np.float64),
        COL_NAMES=["label", "data"],
        DESCR="mldata.org dataset: mnist-original",
    )


@wrap(datasets.fetch_openml)
def fetch_openml(original: Function, name: str | None = None, *args: Any, **options: Any) -> Any:
    """Serve MNIST from the bundle. Return arrays by default, as until scikit-learn 0.24."""
    options.setdefault("as_frame", False)
    if str(name).lower() != "mnist_784" and options.get("data_id") != _OPENML_ID:
        return original(name, **dict(zip(["version"], args, strict=False)), **options)
    images, labels = _load_mnist(sort_by_label=False)
    data: Any = images.astype(np.float64)
    target: Any = labels.astype(str).astype(object)
    columns = [f"pixel{number}" for number in range(1, 785)]
    if options["as_frame"]:
        import pandas as pd

        data = pd.DataFrame(data, columns=columns)
        target = pd.Series(target, name="class", dtype="category")
    if options.get("return_X_y"):
        return data, target
    return utils.Bunch(
        data=data,
        target=target,
        feature_names=columns,
        target_names=["class"],
        DESCR="The MNIST database of handwritten digits, by LeCun, Cortes and Burges.",
    )
