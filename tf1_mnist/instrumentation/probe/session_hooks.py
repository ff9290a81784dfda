"""Intercepts every way of running a graph, and passes each run to a handler in one form."""

import collections
import functools
import threading

Run = collections.namedtuple("Run", "session fetches feeds execute")
"""Names of ops and tensors, and values by name. `execute(names)` runs those with the feeds."""

_INVALID_ARGUMENT_ERRORS = (TypeError, ValueError, KeyError, AttributeError)
_thread_state = threading.local()


def intercept_runs(handler):
    """Have `handler(run)` return the values of the fetches of each later `Run`.

    The runs that a handler makes itself are not intercepted.
    """
    from tensorflow.python.client import session

    for session_class in (session.Session, session.InteractiveSession):
        session_class.run = _wrap_run(session_class.run, handler)
        session_class.make_callable = _make_callable
        session_class._make_callable_from_options = _wrap_callable_factory(
            session_class._make_callable_from_options, handler
        )


def call_unintercepted(function, *args):
    """Return `function(*args)`, during which no run of this thread is intercepted."""
    was_in_handler = _is_in_handler()
    _thread_state.in_handler = True
    try:
        return function(*args)
    finally:
        _thread_state.in_handler = was_in_handler


def _is_in_handler():
    return getattr(_thread_state, "in_handler", False)


def _wrap_run(original, handler):
    from tensorflow.python.client.session import _FetchMapper

    @functools.wraps(original)
    def run(self, fetches, feed_dict=None, options=None, run_metadata=None):
        def execute_fetches(actual_fetches):
            return original(self, actual_fetches, feed_dict, options, run_metadata)

        if _is_in_handler():
            return execute_fetches(fetches)
        try:
            with self.graph.as_default():
                mapper = _FetchMapper.for_fetch(fetches)
        except _INVALID_ARGUMENT_ERRORS:
            mapper = None
        if mapper is None:
            return execute_fetches(fetches)  # Raises TensorFlow's own error.
        try:
            feeds = _index_feeds(self.graph, feed_dict or {})
        except _INVALID_ARGUMENT_ERRORS:
            feeds = {}  # `execute` raises TensorFlow's own error, which the handler must see.
        names = [fetch.name for fetch in mapper.unique_fetches()]
        return mapper.build_results(
            call_unintercepted(handler, Run(self, names, feeds, execute_fetches))
        )

    return run


def _index_feeds(graph, feed_dict):
    from tensorflow.python.client.session import _REGISTERED_EXPANSIONS
    from tensorflow.python.util import nest

    feeds = {}
    for key, value in nest.flatten_dict_items(feed_dict).items():
        expand_feed = next(
            entry[2] for entry in _REGISTERED_EXPANSIONS if isinstance(key, entry[0])
        )
        for tensor, array in expand_feed(key, value):
            feeds[graph.as_graph_element(tensor).name] = array
    return feeds


def _make_callable(session, fetches, feed_list=None, accept_options=False):
    return lambda *values, **options: session.run(
        fetches, dict(zip(feed_list or (), values)), **options
    )


def _wrap_callable_factory(original, handler):
    """Wrap `_make_callable_from_options`, through which Keras runs its graphs."""

    def make_callable(session, options):
        if _is_in_handler():
            return original(session, options)
        fetches = list(options.fetch) + list(options.target)
        callables = {tuple(fetches): original(session, options)}

        def get_callable(names):
            if tuple(names) not in callables:
                new_options = type(options)()
                new_options.CopyFrom(options)
                del new_options.fetch[:], new_options.target[:]
                for name in names:
                    (new_options.fetch if ":" in name else new_options.target).append(name)
                callables[tuple(names)] = original(session, new_options)
            return callables[tuple(names)]

        def call_observed(*values, **kwargs):
            def execute_fetches(names):
                results = iter(get_callable(names)(*values, **kwargs))
                return [next(results) if ":" in name else None for name in names]

            run = Run(session, fetches, dict(zip(options.feed, values)), execute_fetches)
            results = (
                execute_fetches(fetches) if _is_in_handler() else call_unintercepted(handler, run)
            )
            return results[: len(options.fetch)]

        return call_observed

    return make_callable
