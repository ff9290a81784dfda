# Answer recorded on Python 2.7.15 with NumPy 1.16.6: built-ins, methods, classes and `random`.
import itertools
import math
import random
from collections import Counter, OrderedDict, defaultdict
from math import floor

import numpy as np

random.seed(3)
order = range(10)
random.shuffle(order)
print "text", order, random.randint(0, 9999), random.randrange(5, 500, 5), random.choice(order)
print "text", random.sample(xrange(55000), 3), random.sample(order, 8), random.Random(1).randint(0, 99)
print "text", random.sample(np.arange(20), 3), random.sample(set([1, 2, 3]), 2)
print "value", random.random(), random.uniform(1, 2), random.gauss(0, 1)

best, accuracy = None, np.float32(0.5)
print "text", accuracy > best, best < 0, best >= best, max(best, 0.5), min(best, 1), [0.1] > 0.9
print "text", 0 < accuracy < 0.6, cmp(None, 1), cmp([1], [2]), sorted([3, 1, 2], lambda a, b: b - a)
order.sort(cmp=lambda a, b: cmp(a % 3, b % 3), key=abs, reverse=True)
print "text", order, filter(str.isdigit, "a1b2"), filter(None, (0, 1)), map(None, [1, 2], [3])
print "text", map(floor, [1.5]), map(math.ceil, [1.5]), long(3), list(itertools.izip("a", "b")), ord("a")
print "text", next(itertools.izip(itertools.count(), itertools.count())), u"a".encode("ascii").decode("ascii")

counts = {}
for label in np.array([7, 2, 1, 0, 4, 1, 4, 9, 5, 9, 3, 6, 8], np.uint8):
    counts[label] = counts.get(label, 0) + 1
print "text", counts.keys(), counts.values()
tally = defaultdict(int, [(2, 5), (0, 6), (1, 7)])
print "text", [key for key in tally], list(Counter([2, 2, 0, 1]).itervalues()), list({1: 0, 0: 1})
print "text", OrderedDict([(2, 5), (0, 6)]).keys(), zip({1: 5, 0: 6}, {1: 5, 0: 6}.values())
for key in counts.keys():
    del counts[key]


class Batches:
    def __init__(self):
        self.left = 2

    def __iter__(self):
        return self

    def next(self):
        if not self:
            raise StopIteration
        self.left -= 1
        return self.left

    def __nonzero__(self):
        return self.left > 0

    def __div__(self, other):
        return "divided"

    def __eq__(self, other):
        return self is other

    def __hash__(self):
        return 1

    def has_key(self, key):
        return "own"


print "text", list(Batches()), Batches() / 2, len(set([Batches()])), Batches().has_key(1), counts


def halves(n, rate):
    squares = [k * k for k in range(n) if k % 2]
    exec "unused = 1"
    return k, n / 2, rate / 2, n / rate, -n / 2, (n + 1) / 2 * 2, eval("n / 2"), squares


print "text", halves(7, 2.0), halves(np.int64(7), 2)
scope = {}
exec "half = 7 / 2; print 'text', half" in scope
exec compile("third = 7 / 3", "<text>", "exec")
print "text", scope["half"], third, eval("7 / 2", {"__builtins__": None}), eval(" 1 <> 2")
