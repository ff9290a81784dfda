"""Names that NumPy, Matplotlib, SciPy, pandas and scikit-learn have dropped or changed."""

from tf1_mnist.runner.patching.aliases import expand_aliases

_SLIPS = ".libraries.matplotlib_slips"
_ARGUMENTS = ".libraries.sklearn_arguments"

RESTORED: dict[str, dict[str, str]] = {
    "NumPy and the standard library": {
        **expand_aliases("bool complex float int object str", "numpy.{}", "builtins:{}"),
        "numpy.long": "builtins:int",
        "numpy.unicode": "builtins:str",
        "numpy.float_": "numpy:float64",
        "numpy.complex_": "numpy:complex128",
        "numpy.string_": "numpy:bytes_",
        "numpy.unicode_": "numpy:str_",
        **expand_aliases("Inf Infinity infty PINF", "numpy.{}", "numpy:inf"),
        **expand_aliases("NaN NAN", "numpy.{}", "numpy:nan"),
        "numpy.alltrue": "numpy:all",
        "numpy.sometrue": "numpy:any",
        "numpy.product": "numpy:prod",
        "numpy.cumproduct": "numpy:cumprod",
        "numpy.round_": "numpy:round",
        "numpy.row_stack": "numpy:vstack",
        "numpy.mat": "numpy:asmatrix",
        **expand_aliases("asscalar cast set_printoptions", "numpy.{}", ".libraries.numpy1:{}"),
        **expand_aliases("expand_dims histogram percentile", "numpy.{}", ".libraries.numpy1:{}"),
        "numpy.lib.format.read_array": ".libraries.object_arrays:read_array",
        **expand_aliases(
            "reshape linspace fromstring asfarray in1d", "numpy.{}", ".libraries.numpy1:{}"
        ),
        "numpy.alen": "builtins:len",
        "numpy.rank": "numpy:ndim",
        "numpy.bool8": "numpy:bool_",
        "numpy.int0": "numpy:intp",
        "numpy.NINF": ".libraries.numpy1:NINF",
        "numpy.trapz": ".libraries.numpy1:trapz",
        "numpy.lib.pad": "numpy:pad",
        **expand_aliases(
            "AxisError ComplexWarning VisibleDeprecationWarning", "numpy.{}", "numpy.exceptions:{}"
        ),
        **expand_aliases("math warnings", "numpy.{}", "{}"),
        "time.clock": "time:process_time",
    },
    "Matplotlib": {
        **expand_aliases(
            "hist grid hold set_adjustable",
            "matplotlib.axes.Axes.{}",
            ".libraries.matplotlib2:{}",
        ),
        "matplotlib.axes.Axes.set_axis_bgcolor": "matplotlib.axes:Axes.set_facecolor",
        "matplotlib.axis.Axis.set_ticklabels": ".libraries.matplotlib2:set_ticklabels",
        **expand_aliases(
            "add_subplot gca", "matplotlib.figure.Figure.{}", ".libraries.matplotlib2:{}"
        ),
        "matplotlib.pyplot.gca": ".libraries.matplotlib2:current_axes",
        "matplotlib.backend_bases.FigureCanvasBase.set_window_title": (
            ".libraries.matplotlib2:set_window_title"
        ),
        **expand_aliases(
            "annotate bar hold show subplot tight_layout",
            "matplotlib.pyplot.{}",
            ".libraries.matplotlib2:{}",
        ),
        "matplotlib.axes.Axes.ArtistList.remove": ".libraries.matplotlib2:remove",
        "matplotlib.axis.Tick.label": ".libraries.matplotlib2:tick_label",
        "matplotlib.artist.Artist._update_props": f"{_SLIPS}:_update_props",
        "matplotlib.axes.Axes.scatter": f"{_SLIPS}:scatter",
        "matplotlib.axis.Axis.set_tick_params": f"{_SLIPS}:set_tick_params",
        "matplotlib.backend_bases.FigureCanvasBase.print_figure": f"{_SLIPS}:print_figure",
        "matplotlib.legend.Legend.set_loc": f"{_SLIPS}:set_loc",
        "matplotlib.pyplot.colorbar": f"{_SLIPS}:colorbar",
        "matplotlib.gridspec.GridSpecBase.__init__": ".libraries.matplotlib2:start_grid",
        "matplotlib.backends.backend_agg.FigureCanvasAgg.tostring_rgb": (
            ".libraries.matplotlib2:tostring_rgb"
        ),
        "matplotlib.cm.get_cmap": "matplotlib.pyplot:get_cmap",
        "matplotlib.cm.spectral": "matplotlib.cm:nipy_spectral",
        "mpl_toolkits.mplot3d.Axes3D.__init__": ".libraries.matplotlib2:start_3d",
    },
    "SciPy and scikit-learn": {
        "scipy.misc": ".libraries.scipy_misc",
        "scipy.ndimage.imread": ".libraries.scipy_misc:imread",
        **expand_aliases("itemfreq mode", "scipy.stats.{}", ".libraries.scipy1:{}"),
        "sklearn.cross_validation": ".libraries.cross_validation",
        **expand_aliases("grid_search learning_curve", "sklearn.{}", "sklearn.model_selection"),
        **expand_aliases("mldata samples_generator", "sklearn.datasets.{}", "sklearn.datasets"),
        **expand_aliases("joblib six", "sklearn.externals.{}", "{}"),
        **expand_aliases(
            "fetch_mldata fetch_openml", "sklearn.datasets.{}", ".libraries.sklearn_mnist:{}"
        ),
        "sklearn.datasets.base": "sklearn.datasets._base",
        "sklearn.utils.linear_assignment_": ".libraries.assignment",
        "sklearn.utils.class_weight.compute_class_weight": f"{_ARGUMENTS}:compute_class_weight",
        **expand_aliases(
            "classification_report confusion_matrix", "sklearn.metrics.{}", _ARGUMENTS + ":{}"
        ),
        "sklearn.preprocessing.label_binarize": f"{_ARGUMENTS}:label_binarize",
        "sklearn.cluster.KMeans.__init__": f"{_ARGUMENTS}:KMeans",
        "sklearn.manifold.TSNE.__init__": f"{_ARGUMENTS}:TSNE",
        **expand_aliases(
            "MinMaxScaler OneHotEncoder", "sklearn.preprocessing.{}.__init__", _ARGUMENTS + ":{}"
        ),
        **expand_aliases(
            "LogisticRegression Perceptron SGDClassifier SGDRegressor",
            "sklearn.linear_model.{}.__init__",
            _ARGUMENTS + ":{}",
        ),
    },
    "pandas": {
        **expand_aliases(
            "concat get_dummies read_csv value_counts", "pandas.{}", ".libraries.pandas0:{}"
        ),
        "pandas.DataFrame.applymap": "pandas:DataFrame.map",
        "pandas.Series.ravel": ".libraries.pandas0:as_matrix",
        **expand_aliases(
            "as_matrix append ix drop", "pandas.DataFrame.{}", ".libraries.pandas0:{}"
        ),
        **expand_aliases(
            "as_matrix append ix reshape", "pandas.Series.{}", ".libraries.pandas0:{}"
        ),
        **expand_aliases(
            "DataFrame Series", "pandas.{}.get_values", ".libraries.pandas0:as_matrix"
        ),
        **expand_aliases("DataFrame Series", "pandas.{}.iteritems", "pandas:{}.items"),
        "pandas.DataFrame.values": ".libraries.pandas0:frame_values",
        "pandas.Series.values": ".libraries.pandas0:series_values",
    },
}

# These packages are slow to import, so their rows wait until the program imports the key.
_SKLEARN = "cluster datasets linear_model manifold metrics preprocessing utils.class_weight"
WAITING = {
    "matplotlib.pyplot": ("matplotlib", "mpl_toolkits"),
    **{package: (package,) for package in ("pandas", "scipy.ndimage", "scipy.stats")},
    **{f"sklearn.{part}": (f"sklearn.{part}",) for part in _SKLEARN.split()},
}
