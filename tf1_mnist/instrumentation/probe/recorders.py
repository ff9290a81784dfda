"""Chooses the recorder that a run's settings ask for."""

from .event_log import EventLog


def create_recorder():
    """Return the recorder of this process. Call its `start(tf)` once TensorFlow is imported."""
    event_log = EventLog()
    if event_log.settings.get("records_reference"):
        from .reference_recorder import ReferenceRecorder

        return ReferenceRecorder(event_log)
    from .trace_recorder import TraceRecorder

    return TraceRecorder(event_log)
