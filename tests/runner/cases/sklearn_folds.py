# Answer recorded on NumPy 1.18.5 with scikit-learn 0.19.2: how many folds, and which rows are in each.
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

rng = np.random.RandomState(0)
x, y = rng.rand(23, 2), rng.randint(3, size=23)
for folds in (KFold(), StratifiedKFold(), StratifiedKFold(4, shuffle=True, random_state=1)):
    print("text", [test.tolist() for _, test in folds.split(x, y)])
search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}).fit(x, y)
print("value", search.n_splits_, search.cv_results_["split0_test_score"][0])
