"""Stopping or failing the program at a chosen system call, through strace."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import time

import pytest

RENAMES = "rename,renameat,renameat2"
WRITES = "write,pwrite64,sendfile"


def traced(run, command, calls, *options):
    """Starts the command under strace, which logs `calls` to a file beside the test's folder."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    log = run.folder.with_suffix(".strace")
    log.write_text("")
    tracer = ["strace", "-f", "-qq", "-y", "-o", log, "-e", f"trace={calls}", *options]
    scratch = run.folder.with_suffix(".scratch")
    scratch.mkdir(exist_ok=True)
    # ThreadSanitizer writes a file in TMPDIR before main(), which would draw the first fault. It
    # does without that file if the path exceeds 255 bytes.
    padded = f"{scratch}{'/' * 256}"
    process = subprocess.Popen(
        [*tracer, run.path, *command.split()],
        cwd=run.folder,
        # LeakSanitizer cannot work in a traced process.
        env={**run.env, "ASAN_OPTIONS": "detect_leaks=0", "TMPDIR": padded},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
    )
    return process, log


def calls_of(run, command, calls):
    process, log = traced(run, command, calls)
    assert process.communicate()[1] == ""
    return log.read_text().splitlines()


def at_each_call(run, command, calls, fault, set_up):
    """Runs the command afresh with the fault at the first such call, the second, and so on.

    `fault` is in strace's words, such as `signal=INT` or `error=ENOSPC`. Yields each run's status
    and messages. strace counts each thread's calls by themselves.
    """
    for number in itertools.count(1):
        for path in run.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        set_up()
        process, log = traced(run, command, calls, "-e", f"inject={calls}:{fault}:when={number}")
        messages = process.communicate(timeout=60)[1]
        if process.returncode == 0 and "INJECTED" not in log.read_text():
            assert number > 1, "the fault was never injected"
            return
        yield process.returncode, messages


@contextlib.contextmanager
def stopped_at(run, command, call, number=1, path=None):
    """The body runs while the program is stopped after that call, on that file if one is named.

    Afterwards, the list that this yields holds the status and the messages.
    """
    only = ["-P", run.folder / path] if path else []
    process, log = traced(
        run, command, call, *only, "-e", f"inject={call}:signal=STOP:when={number}"
    )
    while "stopped by SIGSTOP" not in log.read_text():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    result = []
    try:
        yield result
    finally:
        while process.poll() is None:  # Each thread that gets that far stops it again.
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(log.read_text().split()[0]), signal.SIGCONT)
            time.sleep(0.01)
        messages = process.communicate()[1]
        result += [process.returncode, messages]
