"""Run a command, and die without clean-up just before the store's Nth change."""

import os
import signal
import sys

from c45spark.cli import main

steps_left = int(sys.argv[1])


def watch(event, arguments):
    global steps_left
    if event == "os.link" or (event == "os.remove" and "/ledger/" in str(arguments[0])):
        steps_left -= 1
        if steps_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(watch)
sys.exit(main(sys.argv[2:]))
