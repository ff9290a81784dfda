# Answer recorded on TensorFlow 1.15.5: the order of seeded pipelines, and the next op's seed.
import tensorflow as tf
from tensorflow.contrib import data

D = tf.data.Dataset
PIPELINES = """
D.range(7).shuffle(3, seed=1).repeat()
D.range(7).shuffle(20, seed=1).repeat(3)
D.range(7).shuffle(7).repeat(tf.constant(3, tf.int64))
D.range(7).shuffle(7, 1, False).repeat()
D.range(7).repeat().shuffle(7)
D.range(7).shuffle(7).batch(2).repeat()
D.range(7).shuffle(7).repeat(1)
D.from_tensor_slices(({"a": list("abcde")}, [[0, 1]] * 5)).shuffle(4).repeat().map(lambda d, _: d["a"])
D.range(7).map(lambda n: tf.range(n)).shuffle(4).repeat().map(tf.size).take(7)
D.range(7).apply(data.shuffle_and_repeat(5, seed=1))
D.range(7).apply(data.batch_and_drop_remainder(3))
D.range(7).apply(data.map_and_batch(lambda n: n * 2, 3))
"""

for pipeline in PIPELINES.strip().splitlines():
    with tf.Graph().as_default(), tf.Session() as session:
        tf.set_random_seed(4)
        element, seen = eval(pipeline).make_one_shot_iterator().get_next(), []
        try:
            while len(seen) < 28:
                seen.append(session.run(element))
        except tf.errors.OutOfRangeError:
            pass
        print("text", pipeline, " ".join(map(str, seen)), tf.get_seed(None))
