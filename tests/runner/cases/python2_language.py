# -*- coding: utf-8 -*-
# Answer recorded on Python 2.7: syntax, division, rounding and lists.
import cPickle
import math
from math import ceil

import numpy as np

print "text", 7 / 2, -7 / 2, 7 / 2.0, 55000L / 128, True / 2, 0777, "é"
print "text", (np.arange(4) / 2).tolist(), np.int64(7) / 2, np.float32(7) / 2, 7 / np.uint8(2)
sizes = {"batch": 7}
sizes["batch"] /= 2
print "text", sizes, sizes.has_key("batch"), sizes.keys()[0], [v for _, v in sizes.iteritems()]
print "text", math.floor(7.5) / 2, ceil(6.5) / 2, round(2.5), round(-0.5), round(0.125, 2), round(7) / 2
order = range(3)
order.reverse()
print "text", order + map(abs, [-1]), zip("a", "b"), filter(None, [0, 1]), reduce(max, xrange(4))
print "text", cPickle.loads(cPickle.dumps(1 <> 2)), `5`, cmp(1, 2), isinstance("a", basestring)
print "text", (lambda (a, b): a / b)((9, 2)),
print iter([4]).next()
try:
        size = 1
	raise ValueError, "tabs and spaces"
except ValueError, error:
    print "text", error
