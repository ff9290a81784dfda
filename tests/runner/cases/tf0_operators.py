# Answer recorded on TensorFlow 0.12.1: division and remainder rounded toward zero.
import tensorflow as tf

numbers, divisors = tf.constant([-7, 7, -7, 7]), tf.constant([2, 2, -2, -2])
variable, floats = tf.Variable([-7, 7]), tf.constant([-7.5, 7.5])
joined = tf.concat(0, [floats, floats])
with tf.Session() as session:
    session.run(tf.initialize_all_variables())
    for result in [
        numbers / divisors,
        numbers // divisors,
        numbers % divisors,
        tf.floordiv(numbers, divisors),
        -7 / divisors,
        -7 // divisors,
        -7 % divisors,
        variable / 2,
        variable % 2,
        floats % 2,
        floats // 2,
        tf.gradients(tf.reduce_sum(joined * joined, -1), floats)[0],
    ]:
        print "value", " ".join(map(str, session.run(result)))
