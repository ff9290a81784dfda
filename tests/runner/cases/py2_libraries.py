# Answer recorded on Python 2.7.15 with Matplotlib 2.2.5, SciPy 1.2.3, Pillow 6.2.2 and scikit-learn 0.19.2.
import io

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from scipy import misc, ndimage
from sklearn.cross_validation import KFold
from sklearn.externals import joblib
from sklearn.grid_search import GridSearchCV
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.preprocessing import OneHotEncoder

plt.style.use("seaborn-whitegrid")
figure = plt.figure(figsize=(1, 1), dpi=10)
for axes in plt.subplot(np.ceil(7 / 5.0), 5, 7), plt.subplot(2.5, 2.0, 2.0), plt.subplot("211"):
    print "text", map(int, axes.get_subplotspec().get_geometry()[:3])
plt.hold(True)
print "text", plt.annotate(s="note", xy=(0, 0)).get_text(), len(plt.bar(left=[1, 2], height=[3, 4]))
figure = plt.figure(figsize=(1, 1), dpi=10)
figure.canvas.draw()
print "text", np.fromstring(figure.canvas.tostring_rgb(), np.uint8, sep="").shape

picture = np.uint8(np.random.RandomState(0).rand(8, 8) * 255)
saved = io.BytesIO()
misc.imsave(saved, picture, "png")
saved.seek(0)
print "value", ndimage.imread(saved).sum(), misc.imrotate(picture, 20).sum(), misc.imfilter(picture, "blur").sum()
print "text", np.array(Image.fromarray(picture).resize((2, 2))).tolist()

print "text", [test.tolist() for _, test in KFold(5, n_folds=2, shuffle=True, random_state=0)]
print "text", OneHotEncoder(sparse=False).fit_transform([[2], [0]]).tolist()
print "text", OneHotEncoder(n_values=3).fit_transform([[2], [0]]).toarray().tolist()
print "text", OneHotEncoder(n_values=3, sparse=False).fit_transform([[1]]).tolist(), callable(joblib.dump)
points, classes = [[0, 1], [1, 0], [2, 2], [3, 0]], [0, 1, 0, 1]
perceptron = Perceptron(max_iter=20, tol=-np.infty, random_state=42).fit(points, classes)
print "value", perceptron.n_iter_, perceptron.coef_[0, 0], perceptron.coef_[0, 1]
print "text", SGDClassifier(loss="log", max_iter=9, tol=None, random_state=0).fit(points, classes).predict(points)
print "text", LogisticRegression(multi_class="multinomial", solver="lbfgs").fit(points, classes).predict(points)
