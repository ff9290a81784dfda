# Answer recorded on TensorFlow 1.15.5's SciPy 1.2.3, scikit-learn 0.19.2, pandas and h5py 2.10.
import io
import os
import tempfile
import warnings

import h5py
import numpy as np
import pandas as pd
import scipy as sp
from scipy import interp, stats
from sklearn import cluster, cross_validation, manifold, metrics, model_selection, preprocessing
from sklearn.datasets.base import get_data_home
from sklearn.utils import class_weight
from sklearn.utils.linear_assignment_ import linear_assignment

warnings.simplefilter("ignore")
rng = np.random.RandomState(0)
labels, guesses, points = rng.randint(0, 3, 24), rng.randint(0, 3, 24), rng.rand(24, 2)

print("text", sp.zeros(2), sp.random is np.random, sp.linalg is np.linalg, interp(1, [0, 2], [0, 4]))
print("text", stats.mode(labels)[0][0], stats.mode(labels.reshape(4, 6), axis=1)[0].shape)
print("text", stats.itemfreq(labels).tolist(), np.cast[np.float32](labels).dtype)
print("value", *np.histogram(points, 2, normed=True)[0], np.percentile(points, 40, interpolation="lower"))

confusion = metrics.confusion_matrix(labels, guesses, [2, 1, 0])
print("text", confusion.tolist(), "one" in metrics.classification_report(labels, guesses, [1], ["one"]))
print("text", linear_assignment(-np.array([[1, 9, 2], [8, 1, 1], [2, 3, 7]])).tolist())
print("value", *class_weight.compute_class_weight("balanced", np.arange(3), labels))
print("text", preprocessing.label_binarize([1], [0, 1, 2]), preprocessing.OneHotEncoder(4).fit_transform([[1]]).shape)
print("value", preprocessing.MinMaxScaler(feature_range=[-1, 1]).fit_transform(points)[0, 0])
means, embedding = cluster.KMeans(2, n_jobs=1).fit(points), manifold.TSNE()
print("text", means.n_init, embedding.init, embedding.learning_rate, callable(get_data_home))

for splits in (
    model_selection.KFold(4, True, 1).split(points),
    model_selection.KFold(4, random_state=1).split(points),
    model_selection.StratifiedShuffleSplit(1, 0.25, None, 1).split(points, labels),
    cross_validation.KFold(24, 4, random_state=1),
    cross_validation.StratifiedKFold(labels, 4, shuffle=True, random_state=1),
    cross_validation.ShuffleSplit(24, 2, random_state=1),
    cross_validation.StratifiedShuffleSplit(labels, 2, 0.25, random_state=1),
):
    print("text", [test.tolist() for _, test in splits])

table = pd.read_csv(io.StringIO("a;b\n1;-2\n1;3\n"), ";")
print("text", table.applymap(abs).b.ravel(), pd.value_counts(table.a.values).to_dict())

with tempfile.TemporaryDirectory() as folder:
    for name in "ab":
        with h5py.File(os.path.join(folder, "weights.h5")) as file:
            file[name] = [1]
            print("text", list(file))
