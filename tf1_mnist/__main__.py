"""The entry point, which installs the Ctrl-C handler before any slow import."""

import _thread
import signal
import sys
import threading
from types import FrameType

_RETRY_DELAY_SECONDS = 0.05


def _interrupt_between_imports(_signal_number: int, frame: FrameType | None) -> None:
    """A compiled module that is interrupted while it loads may crash, or swallow the interrupt."""
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    retry = threading.Timer(_RETRY_DELAY_SECONDS, _thread.interrupt_main)
    retry.daemon = True
    retry.start()


def main() -> None:
    """Run the command line."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt_between_imports)
    try:
        from tf1_mnist import cli

        cli.main(prog_name="tf1-mnist")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
