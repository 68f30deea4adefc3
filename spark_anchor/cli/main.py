"""The `spark-anchor` command: dispatch and exit status."""

import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from spark_anchor.cli import (
    changes,
    compare,
    demo,
    edit,
    evaluate,
    fit,
    label,
    merge,
    name,
    rename,
    report,
    sample,
    search,
    sketch,
    sweep,
    topics,
    transform,
    update,
)
from spark_anchor.cli.arguments import Parser, apply_config, with_flags
from spark_anchor.cli.console import console
from spark_anchor.cli.engine import ENGINES, given_paths
from spark_anchor.cli.run import Run
from spark_anchor.cli.session import is_submitted
from spark_anchor.cli.startup import collect_less_garbage, spare_pandas, start_compiling
from spark_anchor.cli.summary import Summary
from spark_anchor.errors import InputError, SparkAnchorError, suggestion
from spark_anchor.runtime.printing import printable
from spark_anchor.runtime.progress import log, noting, timing
from spark_anchor.storage.files import ArrowFiles, reaching, scheme
from spark_anchor.version import __version__

# Each module has add_arguments(parser) and run(run), which may return an exit status.
COMMANDS: dict[str, Any] = {
    "demo": demo,
    "fit": fit,
    "topics": topics,
    "transform": transform,
    "evaluate": evaluate,
    "sweep": sweep,
    "sketch": sketch,
    "merge": merge,
    "report": report,
    "rename": rename,
    "name": name,
    "update": update,
    "changes": changes,
    "edit": edit,
    "label": label,
    "compare": compare,
    "search": search,
    "sample": sample,
}
_MASTER = "Spark master, or sc://HOST:PORT for Spark Connect (default: this machine)"
_SUMMARY = "for the run's JSON summary (default: a new file in ~/.local/state/spark-anchor/runs)"
_RUN_ID = "kept among the summary's arguments, so that a scheduler can tell this run's own"
_ENGINE = "where the work runs (default: auto, which is local for a small input on this machine)"


def main(arguments: Sequence[str] | None = None) -> int:
    owns_process = arguments is None
    if owns_process:
        collect_less_garbage()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    command = arguments[0] if arguments and arguments[0] in COMMANDS else None
    summary = Summary(command, arguments)
    with ExitStack() as closing:  # Spark stays up until the summary is written
        shown = closing.enter_context(console())
        closing.enter_context(noting(summary.facts))
        log.addHandler(summary)
        closing.callback(log.removeHandler, summary)
        terminated = closing.enter_context(_sigterm_interrupts())
        error = None
        run = Run({}, shown, closing, summary.seconds)
        try:
            with timing(run.seconds), reaching(run.files):
                code = _dispatch(arguments, run, summary, owns_process)
            status = "check_failed" if code else "succeeded"
        except BrokenPipeError:  # as from `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = "succeeded"
            code = 0
        except (Exception, KeyboardInterrupt) as raised:
            shown.end_stage()
            status, code, error = _failure(raised, terminated.is_set(), "--verbose" in arguments)
        with suppress(Exception):  # a JVM that has died can tell nothing
            run.note_application()
        summary.close_with(status, code, error)
        with suppress(Exception):  # a JVM that has died cannot be stopped
            closing.close()
    return code


def _failure(error: BaseException, terminated: bool, verbose: bool) -> tuple[str, int, str]:
    """Print what went wrong, and return the status, the exit code and the message."""
    if terminated or isinstance(error, KeyboardInterrupt):
        message = "Stopped by SIGTERM." if terminated else "Interrupted."
        print(message, file=sys.stderr)
        return "interrupted", 1, message
    if isinstance(error, InputError):
        message = with_flags(str(error))
        print(f"error: {printable(message)}", file=sys.stderr)
        return "failed", 2, message
    if isinstance(error, SparkAnchorError):  # It is no fault of the user's, and no bug.
        message = with_flags(str(error))
        print(f"error: {printable(message)}", file=sys.stderr)
        return "failed", 1, message
    lines = [line for line in str(error).splitlines() if not line.startswith("\t")]
    cause = "\n".join(lines if len(lines) < 20 else lines[:8] + lines[-8:])
    message = f"{type(error).__name__}: {cause}"
    if verbose:
        print(printable("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    else:
        print(f"error: {printable(message)}", file=sys.stderr)
        print("Run again with --verbose for Spark's log and the stack trace.", file=sys.stderr)
    return "failed", 1, message


def _is_no_interruption(record: logging.LogRecord) -> bool:
    """py4j logs the call that was interrupted, with a traceback."""
    return not record.exc_info


@contextmanager
def _sigterm_interrupts() -> Iterator[threading.Event]:
    """Let a scheduler's SIGTERM unwind the run as Ctrl-C does. A second one ends it at once."""
    received = threading.Event()
    loggers = [logging.root, *map(logging.getLogger, ("py4j.clientserver", "py4j.java_gateway"))]

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        received.set()
        for logger in loggers:
            logger.addFilter(_is_no_interruption)
        raise KeyboardInterrupt

    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, interrupt)
            restoring.callback(signal.signal, signal.SIGTERM, before or signal.SIG_DFL)
            for logger in loggers:
                restoring.callback(logger.removeFilter, _is_no_interruption)
        yield received


def _dispatch(arguments: list[str], run: Run, summary: Summary, owns_process: bool) -> int:
    values = run.values
    try:
        command = _read_options(arguments, run)
        run.choose_engine(command)
    except InputError:
        _keep_summary_of_bad_options(arguments, run, summary)
        raise
    if path := values["summary"]:
        summary.choose(run.files(path), path, given_paths(values))
    else:
        summary.write()
    if owns_process and not run.on_spark:
        spare_pandas(command, values.get("inputs") or [])
    if not run.engine.fault:
        start_compiling(command)
    return COMMANDS[command].run(run) or 0


def _read_options(arguments: list[str], run: Run) -> str:
    """Fill `run.values`, and return the command."""
    top, parsers = build_parsers()
    if not arguments or arguments[0] not in parsers:
        top.parse_args(arguments or ["--help"])  # exits, or raises
    command = arguments[0]
    parser = parsers[arguments[0]]
    values = run.values
    parsed, unknown = parser.parse_known_intermixed_args(arguments[1:])
    if unknown:
        flags = [flag for action in parser.options().values() for flag in action.option_strings]
        hint = suggestion(unknown[0].partition("=")[0], flags)
        raise InputError(f"{command} does not take {unknown[0]}.{hint} See `{parser.prog} --help`.")
    values.update(vars(parsed))
    run.console.set_detail(values["quiet"], values["verbose"])
    if values["config"]:
        apply_config(values, run.read_config(), command, parsers)
        run.console.set_detail(values["quiet"], values["verbose"])
    return command


def _keep_summary_of_bad_options(arguments: list[str], run: Run, summary: Summary) -> None:
    """Else a monitor would find the last run's summary there. No JVM is started for this."""
    parser = Parser(add_help=False)
    parser.add_argument("--summary")
    with suppress(InputError):
        found, others = parser.parse_known_args(arguments)
        if found.summary and (is_submitted() or scheme(found.summary) in ArrowFiles.SCHEMES):
            summary.choose(run.files(found.summary), found.summary, others[1:])


def build_parsers() -> tuple[Parser, dict[str, Parser]]:
    top = Parser(prog="spark-anchor", description="Topic modelling on Spark. Try `demo` first.")
    top.add_argument("--version", action="version", version=f"spark-anchor {__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    parsers = {}
    for command, module in COMMANDS.items():
        parser = commands.add_parser(command, help=module.__doc__, description=module.__doc__)
        module.add_arguments(parser)
        group = parser.add_argument_group("run")
        group.add_argument("--engine", choices=ENGINES, help=_ENGINE)
        group.add_argument("--master", metavar="URL", help=_MASTER)
        group.add_argument("--summary", metavar="FILE", help=_SUMMARY)
        group.add_argument("--run-id", metavar="ID", help=_RUN_ID)
        group.add_argument("--config", metavar="FILE.toml", help="options to use unless given here")
        for flag, text in (("--quiet", "print no progress"), ("--verbose", "print Spark's log")):
            group.add_argument(flag, action="store_true", default=None, help=text)
        if "seed" not in parser.options():  # a scheduler can pass one seed to every command
            group.add_argument("--seed", metavar="N", help="has no effect on this command")
        parsers[command] = parser
    return top, parsers
