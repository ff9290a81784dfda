# Python 3.7 with SciPy 1.2.3, Matplotlib 2.2.5 and scikit-learn 0.19.2.
import io

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
import scipy.misc
from mpl_toolkits.mplot3d import Axes3D
from sklearn.cross_validation import train_test_split
from sklearn.manifold import TSNE


def show(array):
    ramp = np.arange(array.size).reshape(array.shape)
    print("text", array.dtype, array.shape, int((array.astype("float64") * ramp).sum()))


rng = np.random.RandomState(0)
grey, colour = rng.randn(8, 6), rng.rand(8, 6, 3).astype("float32")
for picture in grey, colour, np.uint8(colour * 90), np.ones((5, 5)):
    file = io.BytesIO()
    scipy.misc.imsave(file, picture, "png")
    for options in {}, {"flatten": True}, {"mode": "RGB"}:
        show(scipy.misc.imread(io.BytesIO(file.getvalue()), **options))
    for size in 150, 0.5, (4, 10):
        show(scipy.misc.imresize(picture, size))
show(scipy.misc.imresize(grey, (3, 3), "nearest"))
show(np.array(scipy.misc.toimage(grey, cmin=0.0, cmax=1.0)))
show(np.array(scipy.misc.toimage(colour.transpose(2, 0, 1))))
show(scipy.misc.bytescale(grey, high=200, low=100))
print("value", *scipy.misc.imresize(grey, (1, 2), mode="F").ravel())

print("value", *plt.hist(grey.ravel(), 3, normed=True)[0])
plt.grid(b=True)
print("text", plt.gca().xaxis.get_gridlines()[0].get_visible())
plt.gca().set_adjustable("box-forced")
plt.gcf().canvas.set_window_title("title")
print("value", *plt.cm.get_cmap("nipy_spectral", 10)(3))
figure = plt.figure()
axes = Axes3D(figure)
print("text", figure.axes == [axes])
figure = plt.figure()
print("text", figure.gca(projection="3d") is plt.gca(projection="3d"), figure.axes[0].name)
plt.close("all")

print("value", *train_test_split(np.arange(10), test_size=0.3, random_state=0)[1])
embedding = TSNE(perplexity=3, n_iter=260, random_state=0)
settings = embedding.get_params()
print("text", embedding.fit_transform(grey).shape, settings.get("max_iter") or settings["n_iter"])
