import pytest

from tf1_mnist.runner.language.source_translator import is_python2

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    "source",
    [
        "print 1",
        "#!/usr/bin/python2\n",
        "import cPickle as pickle",
        "from urllib2 import urlopen",
        "import urllib\nurllib.urlretrieve(url)",
        "from itertools import izip",
        "from numpy import *\nfor i in xrange(3): pass",
        "name = raw_input()",
        "for key, value in settings.iteritems(): pass",
        "for i in range(len(x) / 100): pass",
        "batches = n / 100\nfor i in range(batches): pass",
        "half = x[: n / 2]",
        "digits = range(10) + [0]",
        "def epochs(n):\n    return xrange(n / 2)",
        "def main(_):\n    xrange(3)\nrate = 1 / 2",
    ],
)
def test_source_that_requires_python2_is_detected(source):
    assert is_python2(source)


@pytest.mark.parametrize(
    "source",
    [
        "print(7 / 2)",
        "print 1 1",
        "try:\n    import cPickle\nexcept ImportError:\n    import pickle",
        "import sys\nif sys.version_info[0] == 2:\n    import cPickle",
        "from six.moves import cPickle, xrange\nxrange(3)",
        "from utils import *\nxrange(3)",
        "from functools import reduce\nreduce(max, [1])",
        "import six\nsix.iteritems({})",
        "import pandas as pd\nfor column in frame.iteritems(): pass",
        "import numpy as np\nnp.mgrid[-n / 2 : n / 2]",
        "n = total / 100\nn = int(n)\nrange(n)",
        "from __future__ import division\nrange(n / 2)",
        "print('done', end='')\nxrange(3)",
        "def leftover():\n    return raw_input()\nscaled = pixels / 255",
    ],
)
def test_source_that_python3_can_run_is_not_python2(source):
    assert not is_python2(source)


@pytest.mark.parametrize(
    "helper, expected",
    [("print 'loaded'", True), ("import cPickle", True), ("def f(): xrange(3)", False)],
)
def test_script_that_imports_a_python2_module_is_python2(tmp_path, helper, expected):
    (tmp_path / "helper.py").write_text(helper)
    assert is_python2("import helper\nprint(7 / 2)", str(tmp_path / "main.py")) is expected
