"""Tells a loss that explodes from one that rises for a while, as a generator's does."""

MAX_FOLLOW_UP_STEPS = 150
"""Steps past the requested ones for which a growing loss is observed."""
_MIN_GROWTH_PER_STEP = 1.05  # Compounds to `_SUSTAINED_GROWTH_LIMIT` within the follow-up steps.
_SUSTAINED_GROWTH_LIMIT = 1e3
_PEAK_GROWTH_LIMIT = 1e6
_RECENT_STEP_COUNT = 3


def is_growing(losses):
    """Return whether the magnitude of one optimizer's `losses` still grows geometrically."""
    magnitudes = [abs(loss) for loss in losses]
    if len(magnitudes) < 2:
        return False
    recent_peak = max(magnitudes[-_RECENT_STEP_COUNT:])
    threshold = magnitudes[0] * _MIN_GROWTH_PER_STEP ** (len(magnitudes) - 1)
    return recent_peak == max(magnitudes) and recent_peak > threshold


def has_exploded(losses):
    """Return whether `losses` peaked a million-fold, or grew a thousand-fold and still grow."""
    # A loss that starts near zero, as a Wasserstein critic's does, may grow by any factor.
    growth = max(abs(loss) for loss in losses) / max(abs(losses[0]), 1)
    return growth > _PEAK_GROWTH_LIMIT or (growth > _SUSTAINED_GROWTH_LIMIT and is_growing(losses))
