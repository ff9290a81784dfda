"""A pytest plugin that assigns tests to workers under `--dist loadgroup`.

The tests of a file share a worker, so that module-scoped fixtures run once. The runner's cases,
the rewrites and the comparisons with real TF1 share no expensive fixture: any worker takes them,
last, so that all workers finish together.
"""

import pytest

UNGROUPED_PATTERNS = "runner/test_cases.py", "rewrites/test_*.py", "test_against_real_tf1.py"


def is_ungrouped(item):
    return any(map(item.path.match, UNGROUPED_PATTERNS))


# Runs before xdist's own hook, which reads the marks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not getattr(config.option, "loadgroup", False):
        return
    items.sort(key=is_ungrouped)
    for item in items:
        if not is_ungrouped(item):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
