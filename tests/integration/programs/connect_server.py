"""A Spark Connect server, and before it one that refuses what serverless platforms refuse.

The second also denies a look for a table in the working folder, as if its user had rights only
below that. The program prints the second's port, and ends with its standard input.
"""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from pyspark.sql import SparkSession
from pyspark.sql.connect.proto import AnalyzePlanRequest, ConfigRequest

ALLOWED = re.compile(r"spark\.sql\.(session\.|execution\.|timestampType|pyspark\.)|spark\.python\.")


def refusal(method, content):
    if method == "Config":
        operation = ConfigRequest.FromString(content).operation
        keys = re.findall(r'"(spark\.[^"]+)"', str(operation))
        if operation.HasField("set") or not all(map(ALLOWED.match, keys)):
            return "[CONFIG_NOT_AVAILABLE]"
    if method == "AnalyzePlan" and AnalyzePlanRequest.FromString(content).HasField("persist"):
        return "[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE"
    if b"input_file_name" in content:
        return "[UC_COMMAND_NOT_SUPPORTED] input_file_name"
    if re.search(re.escape(os.getcwd().encode()) + b"/(_delta_log|.hoodie)", content):
        return "PERMISSION_DENIED: the path is outside your prefix"
    return None


class Refusing(grpc.GenericRpcHandler):
    def __init__(self, address):
        self.channel = grpc.insecure_channel(address)

    def service(self, details):
        def forward(requests, context):
            requests = list(requests)
            if reason := refusal(details.method.rpartition("/")[2], requests[0]):
                print(reason, file=sys.stderr, flush=True)
                context.abort(grpc.StatusCode.INTERNAL, reason)
            try:
                yield from self.channel.stream_stream(details.method)(iter(requests))
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)


[port] = sys.argv[1:]
settings = {
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": port,
    "spark.connect.session.planCache.enabled": "false",  # As in Spark 3.5.
    "spark.sql.shuffle.partitions": 2,
    "spark.ui.enabled": "false",
}
spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
server = grpc.server(ThreadPoolExecutor(8), [Refusing(f"127.0.0.1:{port}")])
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
sys.stdin.read()
