import pytest


def test_openml_and_mldata_serve_bundled_mnist_only(run_script):
    result = run_script("""
        from sklearn.datasets import fetch_mldata, fetch_openml
        X, y = fetch_openml("mnist_784", version=1, return_X_y=True)
        print(X.shape, X.dtype, X.max(), y[:3], y[60000:60003])
        print(fetch_mldata("MNIST original", data_home="cache").target[[0, 36000, 59999, 60000]])
        fetch_mldata("iris")
    """)
    assert (
        result.stdout == "(70000, 784) float64 255.0 ['5' '0' '4'] ['7' '2' '1']\n[0. 5. 9. 0.]\n"
    )
    assert "line 5: mldata.org is gone" in result.stderr


def test_tick_labels_are_truncated_or_padded(run_script):
    result = run_script("""
        import matplotlib.pyplot as plt
        for labels in "abc", "a":
            print([label.get_text() for label in plt.xticks([0, 1], list(labels))[1]])
    """)
    assert result.stdout == "['a', 'b']\n['a', '']\n"


def test_pandas_accepts_version_0_api(run_script):
    pytest.importorskip("pandas")
    result = run_script("""
        import io, numpy as np, pandas as pd
        table = pd.read_csv(io.StringIO(u"label,a,b\\n1,0,9\\n0,3,4\\n"))
        pixels = table.drop("label", 1).as_matrix()
        pixels *= 2
        print(pixels.tolist())
        print([table.ix[:, 1:].shape, table.ix[0:0, "a"].tolist(), int(table.ix[1, 0])])
        print(pd.get_dummies(table.label).values.dtype)
        print(pd.concat([table, table], 1).shape)
        log = pd.DataFrame(columns=["step"]).append({"step": 1.5}, ignore_index=True)
        print([log.step.dtype.name, len(table.append(table)), len(list(table.iteritems()))])
        table.label.values[0] = 7
        print(table.label.tolist())
    """)
    # Printed by pandas 0.24.2.
    assert result.stdout.splitlines() == [
        "[[0, 18], [6, 8]]",
        "[(2, 2), [0], 0]",
        "uint8",
        "(2, 6)",
        "['float64', 4, 3]",
        "[7, 0]",
    ], result.stderr


def test_object_arrays_load_without_allow_pickle_if_data_only(run_script):
    result = run_script("""
        import fractions, numpy as np
        np.save("weights", {"W": np.ones(2), "steps": np.int64(3)})
        np.savez("ragged", layers=[np.ones(1), np.ones(2)])
        np.save("code", [fractions.Fraction(1, 2)])
        print(np.load("weights.npy").item(), np.load("ragged.npz")["layers"][1])
        print(np.expand_dims(np.ones(2), 3).shape, np.load("code.npy", allow_pickle=True))
        np.load("code.npy")
    """)
    assert result.stdout == "{'W': array([1., 1.]), 'steps': 3} [1. 1.]\n(2, 1) [Fraction(1, 2)]\n"
    assert "holds a fractions.Fraction" in result.stderr
