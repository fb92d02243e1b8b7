"""The signals that ask any of rhomill's processes to stop."""

import signal
from threading import current_thread, main_thread

# mpirun passes on the last two without killing, and schedulers warn of their limits by them.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


def take_back_sigusr1() -> None:
    """An OpenCL driver built on LLVM, such as PoCL, keeps it. It passes the others on."""
    if callable(handler := signal.getsignal(signal.SIGUSR1)) and current_thread() is main_thread():
        signal.signal(signal.SIGUSR1, handler)
