"""The rotations and translations of `tf.contrib.image`, used for data augmentation."""

import tensorflow.compat.v1 as tf

from tf1_mnist.runner.tensorflow1.type_aliases import TensorLike


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike = None,
    name: str | None = None,
) -> tf.Tensor:
    """Apply projective transforms: rows of eight numbers that map output to input coordinates."""
    images = tf.convert_to_tensor(images)
    batch = _expand_to_batch(images)
    output = tf.raw_ops.ImageProjectiveTransformV2(
        images=batch,
        transforms=tf.reshape(tf.cast(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(batch)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
        name=name,
    )
    if output_shape is None:
        output.set_shape(batch.shape)
    return tf.squeeze(output, _get_missing_axes(images)) if _get_missing_axes(images) else output


def rotate(
    images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> tf.Tensor:
    """Rotate `images` counterclockwise about their centers by `angles`, in radians."""
    size = tf.cast(tf.shape(_expand_to_batch(tf.convert_to_tensor(images))), tf.float32)
    transforms = angles_to_projective_transforms(angles, size[1], size[2])
    return transform(images, transforms, interpolation, name=name)


def translate(
    images: TensorLike,
    translations: TensorLike,
    interpolation: str = "NEAREST",
    name: str | None = None,
) -> tf.Tensor:
    """Translate `images` by `[dx, dy]` pixels."""
    transforms = translations_to_projective_transforms(translations)
    return transform(images, transforms, interpolation, name=name)


def angles_to_projective_transforms(
    angles: TensorLike, image_height: TensorLike, image_width: TensorLike
) -> tf.Tensor:
    """Return the rows for `transform` that rotate images of this size by `angles`."""
    angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    right, bottom = image_width - 1, image_height - 1
    x = (right - (cos * right - sin * bottom)) / 2
    y = (bottom - (sin * right + cos * bottom)) / 2
    return tf.stack([cos, -sin, x, sin, cos, y, zero, zero], 1)


def translations_to_projective_transforms(translations: TensorLike) -> tf.Tensor:
    """Return the rows for `transform` that translate images by `[dx, dy]`."""
    x, y = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1)


def _get_missing_axes(images: tf.Tensor) -> list[int]:
    """Return which of the batch and channel axes `images` lacks."""
    return [0, 3][: 4 - len(images.shape)]


def _expand_to_batch(images: tf.Tensor) -> tf.Tensor:
    for axis in _get_missing_axes(images):
        images = tf.expand_dims(images, axis)
    return images
