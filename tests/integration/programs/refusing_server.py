"""A Spark Connect server that hides its settings, as serverless platforms do."""

from concurrent.futures import ThreadPoolExecutor

import grpc

HIDDEN = (b"spark.sql.caseSensitive", b"spark.driver.", b"spark.sql.shuffle.", b"spark.dynamic")


class Refusing(grpc.GenericRpcHandler):
    """Passes every call on to the real server, but for reads of the hidden settings."""

    def __init__(self, address):
        self.channel, self.refusals = grpc.insecure_channel(address), 0

    def service(self, details):
        method = details.method
        metadata = [pair for pair in details.invocation_metadata if pair[0] == "authorization"]

        def forward(requests, context):
            requests = list(requests)
            if method.endswith("/Config") and any(key in requests[0] for key in HIDDEN):
                self.refusals += 1
                context.abort(grpc.StatusCode.INTERNAL, "[CONFIG_NOT_AVAILABLE]")
            try:
                yield from self.channel.stream_stream(method)(iter(requests), metadata=metadata)
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)


def start(address):
    """The server, its handler and its port."""
    handler = Refusing(address)
    server = grpc.server(ThreadPoolExecutor(8), [handler])
    port = server.add_insecure_port("localhost:0")
    server.start()
    return server, handler, port
