# Answer recorded with TensorFlow 1.15.5's NumPy 1.18: promotion, printing and old aliases.
import numpy as np

np.seterr(all="ignore")
scalars = [3, -3, 300, 70000, 2.5, np.uint8(200), np.int8(-3), np.int32(7), np.int64(7),
           np.float16(2), np.float32(0.1), np.float64(0.1), np.array(2.0, "float32")]
arrays = [np.array([1, 100], kind) for kind in "bool uint8 int8 int32 float16 float32 float64".split()]
for left in scalars + arrays:
    print("text", [np.result_type(left * right).name for right in scalars + arrays])
    print("text", [np.result_type(left / right).name for right in scalars + arrays if right is not left])

total = 0.
for _ in range(100000):
    total += np.float32(0.1) / 550
print("text", total, type(total).__name__)
labels = np.full(100, 9, np.uint8)
print("text", sum(labels), labels[0] * 100, labels[0] << 8, (labels + 300)[0], (labels * -1)[0])
print("text", (np.float32(0.5), [np.int64(2)]), (np.ones(2, "float32") * np.sqrt(2)).dtype)
print("text", np.zeros(1, np.int).dtype, np.float(3), np.ones(1, np.bool), np.product([2, 3]), np.Inf)
print("text", np.reshape([1, 2], newshape=(2, 1)).shape, np.fromstring(b"ab", np.uint8), np.fromstring("1 2", sep=" "))
one = np.array([2.5])
print("text", "%d %.2f %s %r" % (one, one, one, one), "%g" % one, int(one), float(one), int("11", base=2))


class Tally:
    __count = 1

    def add(self):
        self.__count += 1
        return self.__count


tally, grid = Tally(), np.zeros((3, 3), "float32")
view = grid[1:]
grid[tally.add():, ::2] += np.float64(1.5)
print("text", tally.add(), view.tolist(), grid.dtype)
