"""Typical pure-Python loops, to compare `tf1-mnist run` with plain `python`.

Prints `step NAME MILLISECONDS` for each: the processor time of the fastest of several rounds.
"""

import math
import time

ROUNDS = 7
IMAGE = [[(row * column) % 256 for column in range(28)] for row in range(28)]


def count_multiples(n: int = 200_000) -> int:
    hits = 0
    for i in range(n):
        if i % 3 == 0:
            hits += i * 2 - 1
    return hits


def compute_moving_average(n: int = 200_000, rate: float = 0.01) -> float:
    average, step = 0.0, 0
    while step < n:
        average += rate * (math.sqrt(step) - average)
        step += 1
    return average


def sum_pixels(image: list[list[int]] = IMAGE, copies: int = 200) -> float:
    total = 0.0
    for _ in range(copies):
        for row in range(28):
            for column in range(28):
                total += image[row][column] / 255.0
    return total


def concatenate_strings(pieces: tuple[str, ...] = ("#", ".", " "), n: int = 200_000) -> str:
    text = pieces[0]
    for i in range(n):
        text += pieces[i % 3]
    return text


def compute_squared_error(prediction: float, target: float) -> float:
    return (prediction - target) ** 2


def sum_squared_errors(n: int = 100_000) -> float:
    total = 0.0
    for i in range(n):
        total += compute_squared_error(i * 0.5, 3.0)
    return total


LOOPS = {
    "counting": count_multiples,
    "accumulation": compute_moving_average,
    "pixels": sum_pixels,
    "strings": concatenate_strings,
    "calls": sum_squared_errors,
}
times: dict[str, list[float]] = {"top_level": []}
for _ in range(ROUNDS):
    for label, loop in LOOPS.items():
        start = time.process_time()
        loop()
        times.setdefault(label, []).append(time.process_time() - start)

    # Tutorials keep most of their code outside any function.
    start = time.process_time()
    brightness = 0.0
    for _ in range(100):
        for line in IMAGE:
            for value in line:
                brightness += value * value / 255.0
    times["top_level"].append(time.process_time() - start)

for name, seconds in times.items():
    print(f"step {name} {1000 * min(seconds):.3f}")
