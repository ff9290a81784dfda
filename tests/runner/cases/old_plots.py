# Answer recorded on Python 2.7 with Matplotlib 2.2.5: slips that it let pass.
# Options: --python 2
import io
import warnings

import matplotlib.pyplot as plt
import numpy as np

warnings.simplefilter("ignore")
line, other = plt.plot([1, 2], [1, 2], [2, 1], lineWidth=3, Color="red")
print "text", line.get_linewidth(), line.get_color()
plt.gca().lines.remove(line)
print "text", list(plt.gca().lines) == [other]
print "text", [plt.legend(["a"], loc=place)._loc for place in ("bottom right", "Best", "lower right")]

for switch in "on", "off":
    plt.grid(switch)
    plt.tick_params(labelbottom=switch)
    plt.gcf().canvas.draw()
    tick = plt.gca().xaxis.get_major_ticks()[0]
    shown = getattr(tick, "gridOn", tick.gridline.get_visible()), getattr(tick, "label1On", tick.label.get_visible())
    print "text", map(bool, shown)

dots = plt.scatter([1], [1], c="", edgecolors="red"), plt.scatter([1], [1], edgecolors="")
print "text", len(dots[0].get_facecolors()), len(dots[1].get_edgecolors())
colours = plt.cm.ScalarMappable()
colours.set_array(np.arange(10))
plt.colorbar(colours)
print "text", len(plt.gcf().axes)
plt.tight_layout(0.5)

picture = io.BytesIO()
plt.savefig(picture, format="png", dpi=10, figsize=(1, 1), bbox="tight", papertype="a4")
picture.seek(0)
print "text", plt.imread(picture).shape == (48, 64, 4)
plt.show(other)
