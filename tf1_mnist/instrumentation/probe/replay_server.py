"""Runs parts of a finished program's graphs on request, with weights and inputs from `verify`.

Requests and responses are numbered array files in the output directory, which works in every
sandbox and between any two versions of Python.
"""

import itertools
import os
import time

import numpy as np

from . import variable_ops
from .array_files import read_array_file, write_array_file

READY_FILE = "ready"
REQUEST_FILE = "request-%d.arrays"
RESPONSE_FILE = "response-%d.arrays"
POLL_SECONDS = 0.002


def serve_requests(event_log, graphs, initial_values):
    """Answer requests until one names no graph.

    A request's header names a `graph` by its index, and the `fetches`. Its arrays are feeds, or
    values for variables if their names have no colon. A response has the fetched arrays, or an
    `error`.

    Args:
        event_log: The log of this run.
        graphs: The graphs that the program ran.
        initial_values: The variables' values before their first training step, by name.
    """
    sessions = {}
    open(event_log.get_path(READY_FILE), "w").close()
    for number in itertools.count():
        request_path = event_log.get_path(REQUEST_FILE % number)
        while not os.path.exists(request_path):
            time.sleep(POLL_SECONDS)
        request, arrays = read_array_file(request_path)
        os.remove(request_path)
        if request["graph"] is None:
            return
        try:
            if request["graph"] not in sessions:
                sessions[request["graph"]] = _ReplaySession(
                    graphs[request["graph"]], initial_values
                )
            header, results = {}, sessions[request["graph"]].run(request["fetches"], arrays)
        except Exception as error:
            header, results = {"error": {"type": type(error).__name__, "message": "%s" % error}}, {}
        write_array_file(event_log.get_path(RESPONSE_FILE % number), header, results)


class _ReplaySession(object):
    def __init__(self, graph, initial_values):
        from tensorflow.core.protobuf import config_pb2
        from tensorflow.python.client import session

        # Random ops in a branch are fed and fetched too. An untaken branch gives an error.
        graph._unfetchable_ops.clear()
        config = config_pb2.ConfigProto(allow_soft_placement=True, device_count={"GPU": 0})
        # Optimizing the graph for each new set of feeds would take longer than the few runs.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        self._session = session.Session(graph=graph, config=config)
        self._variables = {
            op.name: variable for op, variable in variable_ops.index_variables(graph).items()
        }
        self._assign_variables(
            {
                name: value
                for name, value in initial_values.items()
                if name in self._variables and self._variables[name].shape == np.shape(value)
            }
        )

    def run(self, fetch_names, arrays):
        self._assign_variables({name: arrays[name] for name in arrays if name in self._variables})
        if not fetch_names:
            return {}
        feeds = {name: array for name, array in arrays.items() if ":" in name}
        fetches = [self._variables.get(name, name) for name in fetch_names]
        results = zip(fetch_names, self._session.run(fetches, feeds))
        return {name: result for name, result in results if result is not None}

    def _assign_variables(self, values):
        initializers = {name: self._variables[name].initializer for name in values}
        feeds = {initializers[name].inputs[1]: value for name, value in values.items()}
        if len(feeds) < len(values):  # Variables may share one initial value.
            for name, value in values.items():
                self._session.run(initializers[name], {initializers[name].inputs[1]: value})
        elif feeds:
            self._session.run(list(initializers.values()), feeds)
