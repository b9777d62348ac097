"""A process that has imported our modules and none of the user's. Each child is a fork of it, and starts at once."""

import fcntl
import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from vertex_tests.run.children import child

LONGEST_PATH, DESCRIPTORS = 4096, 5  # of a request, which `process.py` sends

_living: dict[int, Connection] = {}  # by each child's pid: where to tell of its end


def main(control: socket.socket) -> None:
    gc.freeze()
    signal.signal(signal.SIGCHLD, _tell_of_ends)
    while True:
        folder, descriptors, *_ = socket.recv_fds(control, LONGEST_PATH, DESCRIPTORS)
        if not descriptors:
            return
        news, *own = descriptors
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # a child may end before it has been noted
        if not (pid := os.fork()):
            control.close()
            os.close(news)
            _be_a_child(folder, *own)
        with suppress(OSError):  # the child does this too, and either may be first
            os.setpgid(pid, pid)
        _living[pid] = Connection(news)
        with suppress(ConnectionError):
            _living[pid].send(pid)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for each in own:
            os.close(each)


def _tell_of_ends(*_: object) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with _living.pop(ended[0]) as news, suppress(ConnectionError):
                news.send(os.waitstatus_to_exitcode(ended[1]))


def _be_a_child(folder: bytes, requests: int, page: int, printer: int, lifeline: int) -> NoReturn:
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        while _living:
            _living.popitem()[1].close()
        os.dup2(printer, sys.stdout.fileno())
        os.dup2(printer, sys.stderr.fileno())
        os.close(printer)
        _die_at_hang_up(lifeline)
        os.chdir(folder)
        child.main(requests, page)
    except OSError as error:
        print(error)
    finally:
        os._exit(1)


def _die_at_hang_up(pipe: int) -> None:
    """Linux itself ends our group once the pipe's other end closes, however the run ends and whatever we are doing."""
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([pipe], [], [], 0)[0]:  # it has closed already
        os._exit(1)


if __name__ == "__main__":
    requests = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:  # for the children to read
        os.dup2(nothing.fileno(), 0)
    main(requests)
