"""Suggests a remedy for the errors that old programs commonly raise."""

import re

from tf1_mnist.runner.errors import REAL_TF1_HINT

_PYTHON2_SYMPTOM = re.compile(
    r"'float' object cannot be interpreted as an integer|slice indices must be integers"
    r"|has no attribute '(iteritems|itervalues|iterkeys|has_key)'|'range' object does not support"
    r"|name '(xrange|unicode|reduce|raw_input|basestring)' is not defined"
    r"|No module named '(cPickle|urllib2|StringIO)'"
)
# An unknown name may be a module that the program's author forgot to publish, and on PyPI an
# unrelated package.
_SAME_NAME_ON_PYPI = """
    albumentations bokeh boto3 chainer cleverhans colorama dill easydict flask future gdown gensim
    graphviz gym horovod hyperas hyperopt idx2numpy imageio imgaug imutils ipdb ipywidgets joblib
    kaggle librosa lime livelossplot lmdb lxml mlflow mlxtend moviepy mpi4py munch mxnet natsort
    networkx nibabel nltk numba optuna pandas plotly prettytable pydicom pydot
    pydotplus pygame pyprind sacred seaborn shap statsmodels sympy tables tabulate tensorboard
    tensorboardX tensorpack theano toposort torch torchvision tqdm visdom wandb
    watermark wget xgboost xlrd
"""
_DISTRIBUTIONS = {name: name for name in _SAME_NAME_ON_PYPI.split()} | {
    "bayes_opt": "bayesian-optimization",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "gflags": "python-gflags",
    "past": "future",
    "PIL": "pillow",
    "png": "pypng",
    "progressbar": "progressbar2",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "skopt": "scikit-optimize",
    "tensorflow_hub": "tensorflow-hub",
    "tensorlayer": "--no-deps tensorlayer==1.11.1",  # The last for TensorFlow 1.
    "umap": "umap-learn",
    "yaml": "pyyaml",
}
# Their old releases fail on TensorFlow 2, and their current ones do not support TensorFlow 1.
_ONLY_ON_TF1 = {"sonnet", "tensorflow_datasets", "tensorflow_probability"}


def get_hint(error: BaseException, *, python2: bool) -> str | None:
    """Return what the user can do about `error`, if that is known.

    Args:
        error: The exception that the program raised.
        python2: Whether the program already runs as Python 2.
    """
    if isinstance(error, ModuleNotFoundError) and error.name in _DISTRIBUTIONS:
        return f"{error.name} is not installed. Run: pip install {_DISTRIBUTIONS[error.name]}"
    if isinstance(error, ModuleNotFoundError) and error.name in _ONLY_ON_TF1:
        return f"{error.name} does not run under tf1-mnist. Replace it, {REAL_TF1_HINT}"
    if not python2 and _PYTHON2_SYMPTOM.search(str(error)):
        return "if this was written for Python 2, put --python 2 before its name."
    return None
