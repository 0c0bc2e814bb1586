"""A command's own local session reaches its Python workers through Unix sockets."""

import os
import socket
import stat
from contextlib import suppress

from c45spark._commands.job import Job


def socket_families(_):
    for descriptor in range(3, 64):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                with socket.socket(fileno=os.dup(descriptor)) as found:
                    yield found.family


with Job({}) as job:
    families = job.spark.sparkContext.parallelize([0], 1).mapPartitions(socket_families).collect()
assert set(families) == {socket.AF_UNIX}, families
print("Unix sockets")
