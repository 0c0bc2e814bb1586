"""Note the job's arguments, and run spark-submit from another folder as cluster mode does."""

import os
import shutil
import sys
import tempfile

arguments = sys.argv[1:]
with open("arguments", "a") as record:
    print(*arguments[arguments.index("--config") :], sep="\n", file=record)
mode = arguments.index("--deploy-mode")
del arguments[mode : mode + 2]
os.chdir(tempfile.mkdtemp(dir="."))
shutil.copy(arguments[arguments.index("--files") + 1], ".")
os.execvp("spark-submit", ["spark-submit", *arguments])
