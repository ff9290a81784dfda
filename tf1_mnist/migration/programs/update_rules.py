"""Source for the update rules that Keras 3's optimisers do not have."""

_CLASS = '''\
class {name}(keras.optimizers.Optimizer):
    """{why}"""

    def __init__(self, learning_rate, {settings}, **kwargs):
        super().__init__(learning_rate, **kwargs)
        {attributes} = {settings}

    def build(self, variables):
        super().build(variables)
        self.slots = [self.add_variable_from_reference(v, "{slot}") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        {slot} = self.slots[self._get_variable_index(variable)]
        self.assign({slot}, {new_slot})
        direction = {direction}
        self.assign_sub(variable, learning_rate * direction)'''
_SCALED = "gradient / (ops.sqrt(accumulator) + self.epsilon)"
_VELOCITY = {
    "why": "TF1 applies a new learning rate to the whole velocity; Keras, to new gradients only.",
    "settings": "momentum",
    "slot": "velocity",
    "new_slot": "self.momentum * velocity + gradient",
}
_RULES = {
    "Momentum": {**_VELOCITY, "direction": "velocity"},
    "NesterovMomentum": {**_VELOCITY, "direction": "gradient + self.momentum * velocity"},
    "RMSprop": {
        "why": "Keras 2 adds epsilon after the square root, and Keras 3 before it.",
        "settings": "rho, epsilon",
        "slot": "accumulator",
        "new_slot": "self.rho * accumulator + (1 - self.rho) * ops.square(gradient)",
        "direction": _SCALED,
    },
    "Adagrad": {
        "why": "Keras 2 adds epsilon after the square root, and Keras 3 before it.",
        "settings": "epsilon",
        "slot": "accumulator",
        "new_slot": "accumulator + ops.square(gradient)",
        "direction": _SCALED,
    },
}


def class_source(name: str) -> str:
    rule = _RULES[name]
    attributes = ", ".join(f"self.{each}" for each in rule["settings"].split(", "))
    return _CLASS.format(name=name, attributes=attributes, **rule)
