"""The `fairvq` command. Nothing slow is imported until the arguments have been read."""

from __future__ import annotations

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from synthcity_fairvq.cli.arguments import parser
from synthcity_fairvq.cli.flags import as_options

FAILED, INTERRUPTED = 1, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code. Wrong usage exits with 2, and a verdict that fails with 3."""
    args = parser().parse_args(argv)
    if argv is None:
        # As a program of its own. Searching torch's objects for garbage, on import and on exit, takes a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with _in_terminal():
            from synthcity_fairvq.cli.commands import COMMANDS
            from synthcity_fairvq.cli.paths import settle_paths

            settle_paths(args)
            COMMANDS[args.command](args)
    except KeyboardInterrupt:
        print("fairvq: interrupted. No file was left half-written.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if args.traceback:
            raise
        print(f"fairvq: error: {_one_line(error)}", file=sys.stderr)
        return FAILED
    return 0


def _one_line(error: Exception) -> str:
    text = as_options(" ".join(str(error).split()))
    if isinstance(error, (ValueError, OSError, RuntimeError)):
        return text
    return f"{type(error).__name__}: {text} (--traceback shows where)"


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(as_options(record.getMessage()), file=sys.stderr)


@contextmanager
def _in_terminal() -> Iterator[None]:
    """Print notices above the progress bars, and let `kill` or a closed terminal clear up as Ctrl-C does."""
    logger, handler = logging.getLogger("synthcity_fairvq"), _Notices()
    # A signal that is ignored, as under nohup, stays so. Windows has no SIGHUP.
    fatal = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    before = {
        each: signal.signal(each, signal.default_int_handler)
        for each in fatal
        if signal.getsignal(each) != signal.SIG_IGN
    }
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        for each, handling in before.items():
            signal.signal(each, handling)
