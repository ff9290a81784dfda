# Answer recorded on Python 2.7.15 with NumPy 1.16.6: text and bytes in files of either mode.
import cPickle as pickle
import csv
import gzip
import json
import os
import shutil
import struct
import tempfile

import numpy as np

folder = tempfile.mkdtemp()
os.chdir(folder)
for mode in "", "b":
    with open("log.txt", "w" + mode) as log:
        log.write("step,%d\n" % 1)
        log.writelines(["step,2\n"])
        print >> log, "step,3"
    with open("log.txt", "a" + mode) as log:
        csv.writer(log).writerows([["step", 4]])
    print "text", [line.strip().split(",")[1] for line in open("log.txt", "r" + mode)]
    shutil.copy("log.txt", "log.data")
    print "text", list(csv.reader(open("log.data", "r" + mode)))[-1]

    for protocol in 0, 2:
        with open("weights", "w" + mode) as out:
            pickle.dump({"w": np.arange(3.0)}, out, protocol)
        print "text", pickle.load(file("weights", "r" + mode))["w"].tolist()
    with open("array", "w" + mode) as out:
        np.save(out, np.arange(2))
    with open("settings", "w" + mode) as out:
        json.dump({"label": np.arange(8).argmax()}, out)
    print "text", np.load(open("array", "r" + mode)).tolist(), json.load(open("settings", "r" + mode))["label"]

    with open("labels", "w" + mode) as out:
        out.write(struct.pack(">II3B", 2049, 3, 7, 200, 1))
    data = open("labels", "r" + mode).read()
    print "text", struct.unpack(">II", data[:8]), ord(data[9]), [ord(byte) for byte in data[8:]]
    print "text", int(data[:4].encode("hex"), 16), data[11:] == "", data[:1] != ""

# A float32 array as Python 2 pickled it, as in mnist.pkl.gz.
saved = (
    "8002636e756d70792e636f72652e6d756c746961727261790a5f7265636f6e7374727563740a7101636e756d70790a"
    "6e6461727261790a71024b008555016287527103284b014b0285636e756d70790a64747970650a7104550266344b004b"
    "0187527105284b0355013c4e4e4e4affffffff4affffffff4b0074628955080000c03f000020c174622e"
)
with gzip.open("mnist.pkl.gz", "wb") as out:
    out.write(bytes(bytearray.fromhex(saved)))
print "text", pickle.load(gzip.open("mnist.pkl.gz")).tolist()
shutil.rmtree(folder)
