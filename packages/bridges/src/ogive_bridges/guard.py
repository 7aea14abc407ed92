"""A script that runs a command, and ends it when the script's own standard input closes.

The system closes that pipe however ogive's process ends, even if it is killed.
"""

import os
import signal
import subprocess
import sys
import threading


def watch() -> None:
    """Ends this process and all below it, since the command may be a script around the program."""
    os.read(0, 1)
    if sys.platform == "win32":
        subprocess.call(["taskkill", "/F", "/T", "/PID", str(os.getpid())])
    else:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=watch, daemon=True).start()
    sys.exit(program.wait())
