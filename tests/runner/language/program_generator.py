"""Random programs of arithmetic, valid in Python 2 and 3, that log each value with its type."""

import random

PRELUDE = """
log = []
def record(value):
    array = np.asarray(value)
    log.append((isinstance(value, np.ndarray), array.dtype.name,
                ["%.5g" % item for item in array.ravel().tolist()]))
    return value
def rebind_global():
    global g
    g = pool[(len(log) + 1) % len(pool)]
    return record(2)
class Box(object):
    pass
box = Box()
"""
PLAIN = ["1", "2", "7", "-3", "0.5", "0.1", "2.5"]
NUMPY = [
    *("np.float32(0.1)", "np.uint8(200)", "np.int32(7)", "np.int64(3)", "np.float64(0.1)"),
    *("np.array([1, 200], 'uint8')", "np.array([0.1, 2.5], 'float32')"),
]
_VARIABLES = ["a", "b", "c", "g"]


def generate_program(seed, values):
    rng = random.Random(seed)
    choose = rng.choice

    def generate_leaf():
        variable = choose(_VARIABLES)
        call = choose([f"record({variable})", "rebind_global()", "len(pool)", f"abs({variable})"])
        return choose(
            [variable, variable, choose(PLAIN), f"pool[{rng.randrange(3)}]", "box.v", call]
        )

    def generate_expression(depth):
        if depth == 0 or rng.random() < 0.2:
            return generate_leaf()
        return (
            f"({generate_expression(depth - 1)} {choose('++-*/')} {generate_expression(depth - 1)})"
        )

    def generate_statement(depth):
        target = choose([*_VARIABLES, "a", "b", "box.v", f"pool[{rng.randrange(3)}]"])
        left, comparison = generate_expression(1), choose(["<", ">=", "=="])
        test = f"np.all({left} {comparison} {choose([generate_expression(1), '0.1'])})"
        simple = [
            f"{target} = {generate_expression(2)}",
            f"{target} {choose('+-*/')}= {generate_expression(1)}",
            f"{target} += {generate_leaf()}",
            f"{target} = {choose(values)}",
            f"a, b = {generate_leaf()}, {generate_leaf()}",
            f"record({generate_expression(2)})",
            f"record(sum([{generate_expression(1)} for _ in range(2)]))",
            f"record(sum({generate_expression(1)} for b in pool))",
            f"record((lambda a: {generate_expression(1)})({generate_leaf()}))",
            f"record({test})",
        ]
        headers = [
            "for a in range(1, 3):",
            "for _ in range(3):",
            "for b in pool[:]:",
            f"if {test}:",
        ]
        if depth == 0 or rng.random() < 0.5:
            return [choose(simple)]
        header, body = choose(headers), generate_block(depth - 1)
        if header.startswith("for") and rng.random() < 0.3:
            body[:0] = [f"    {choose(simple)}", f"    if {test}: {choose(['break', 'continue'])}"]
        return [header, *body]

    def generate_block(depth):
        return [
            f"    {line}" for _ in range(rng.randint(1, 3)) for line in generate_statement(depth)
        ]

    start = [f"    {name} = {choose(values)}" for name in (*_VARIABLES, "box.v")]
    end = [f"    record({name})" for name in (*_VARIABLES, "box.v")]
    body = "\n".join([*start, *generate_block(2), *generate_block(2), *end])
    scope = choose([f"if True:\n{body}", f"def main():\n    global g\n{body}\nmain()"])
    return f"pool = [{', '.join(choose(values) for _ in range(3))}]{PRELUDE}{scope}\n"
