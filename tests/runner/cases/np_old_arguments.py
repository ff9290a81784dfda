# Answer recorded on NumPy 1.18.5: ragged lists, arrays as numbers, integers out of range.
import io
import math
import random

import numpy as np

pairs = [(np.ones(3), 7), (np.zeros(3), 2)]
print("text", np.array(pairs).shape, np.asarray(pairs)[1, 1], np.shape([[1], [1, 2]]), np.array(pairs).dtype)
np.random.seed(0)
print("text", np.random.permutation(pairs)[:, 1].tolist())
saved = io.BytesIO()
np.save(saved, [np.ones((2, 3)), np.ones(3)])
saved.seek(0)
print("text", [each.shape for each in np.load(saved, allow_pickle=True)])

predictions, pixels = np.zeros(3), np.zeros((2, 2), np.uint8)
for i in range(3):
    predictions[i] = np.array([i])
    predictions[i] += np.array([[0.5]])
pixels[0, 0] = -1
pixels[1] = 300
pixels[0][1] -= 2
print("text", predictions.tolist(), pixels.tolist(), np.uint8(300), np.array([-1, 256], dtype=np.uint8))
print("text", math.log(np.array([1.0])), np.float(np.ones((1, 1))), "%d%%" % np.array([3]))
print("text", np.lib.pad([1], 1, "constant"), pixels.ptp(), np.ones(1, np.uint8).tostring(), np.NINF)
pixels.itemset((0, 0), 1)
pixels.itemset(3, 2)
print("text", pixels.tolist(), np.asfarray([1]).dtype, np.trapz([1, 2]), np.in1d([[1, 2]], [2]))
for mistake in lambda: np.array([[1], [1, 2]], float), lambda: np.zeros("a"), lambda: np.ones(2)["a"]:
    try:
        mistake()
    except (ValueError, TypeError, IndexError) as error:
        print("text", type(error).__name__)

labels, hot = np.array([1, 0]), np.zeros((2, 2))
hot[[np.arange(2), labels]] = 1
print("text", hot.tolist(), hot[[labels]].shape, hot[[labels[0], 0]].shape, hot == [], hot != [], [] == [])
print("text", np.vstack(row for row in hot).shape, np.hstack({1: labels}.values()), np.sum(n for n in labels))
print("text", np.ceil(7), np.floor(labels).dtype, np.ceil(np.float32(0.5)).dtype, np.asscalar(np.float32(1)))
random.seed(labels[0])
print("value", random.random())
print("text", list(np.unique([(2,), (1, 1), (2,)])), list(np.sort([(2,), (1, 1)])))
