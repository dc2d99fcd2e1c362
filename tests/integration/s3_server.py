"""SeaweedFS's S3 server on the loopback interface, behind a TCP proxy that counts bytes and requests."""

import json
import os
import re
import selectors
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ACCESS_KEY, SECRET_KEY = "AKIDLEXMILLTEST", "dummy/secret+for-loopback-tests"
START_TIMEOUT_SECONDS = 120
SERVICES = ("master", "volume", "filer", "s3")
REQUEST_LINE = re.compile(rb"(?:GET|HEAD|PUT|POST|DELETE) /\S*(?= HTTP/1\.1\r\n)")


class S3Server:
    def __init__(self, directory):
        self.directory, self.process = directory, None
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2 * len(SERVICES))]
            names = (f"{service}.port{suffix}" for service in SERVICES for suffix in ("", ".grpc"))
            self.ports = {name: listener.getsockname()[1] for name, listener in zip(names, sockets, strict=True)}
        self.proxy = CountingProxy(self.ports["s3.port"])
        # A host name and not an address, since resolving one needs a thread, which an exit handler cannot start.
        self.endpoint = f"http://localhost:{self.proxy.server_address[1]}"

    @property
    def variables(self):
        """With these, a client reads no configuration, and contacts neither AWS nor a metadata service."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
        }

    def create_environment(self):
        names = (name for name in os.environ if not re.match(r"AWS_|FSSPEC_|\w*_proxy$", name, re.IGNORECASE))
        return {name: os.environ[name] for name in names} | self.variables

    def create_client(self):
        """Return a client that bypasses the proxy."""
        from botocore.config import Config
        from botocore.session import Session

        return Session().create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=f"http://127.0.0.1:{self.ports['s3.port']}",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def start(self):
        assert shutil.which("weed"), "weed is not on PATH; `make test-integration` installs it"
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **self.ports,
            **{"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": self.directory, "master.telemetry": "false"},
            **{"s3": "true", "s3.config": self.directory / "s3.json", "s3.port.iceberg": 0},
            **{f"{service}.localSocket": self.directory / f"{service}.sock" for service in ("filer", "s3")},
            **{"master.volumeSizeLimitMB": 256, "volume.max": 100, "volume.minFreeSpace": "100MiB"},
            **{"master.raftHashicorp": "true", "master.electionTimeout": "1s"},  # The default takes 15 s to start.
        }
        with (self.directory / "server.log").open("ab") as log:
            command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
            self.process = subprocess.Popen(
                command, cwd=self.directory, env=self.create_environment(), stdout=log, stderr=log
            )
        self._wait_until_writable()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _wait_until_writable(self):
        from botocore.exceptions import BotoCoreError, ClientError

        client, deadline = self.create_client(), time.monotonic() + START_TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(BotoCoreError, ClientError):
                if not client.list_buckets().get("Buckets"):
                    client.create_bucket(Bucket="team")
                client.put_object(Bucket="team", Key="ready", Body=bytes(10_000))
                return
            time.sleep(0.5)
        raise RuntimeError(f"SeaweedFS did not start:\n{(self.directory / 'server.log').read_text()[-3000:]}")


class CountingProxy(socketserver.ThreadingTCPServer):
    """`before_request` is called with each request's method and path, before the server receives it."""

    daemon_threads = True

    def __init__(self, target_port):
        self.address_family, *_, address = socket.getaddrinfo("localhost", 0, type=socket.SOCK_STREAM)[0]
        super().__init__(address, ForwardingHandler)
        self.target_port, self.lock = target_port, threading.Lock()
        self.reset()

    def reset(self):
        self.downloaded_bytes, self.requests, self.before_request = 0, [], lambda request: None


class ForwardingHandler(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", proxy.target_port)) as target,
            selectors.DefaultSelector() as selector,
        ):
            for source, destination in ((client, target), (target, client)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(source, selectors.EVENT_READ, destination)
            while data := (key := selector.select()[0][0]).fileobj.recv(1 << 20):
                with proxy.lock:
                    if key.data is client:
                        proxy.downloaded_bytes += len(data)
                    elif match := REQUEST_LINE.match(data):
                        proxy.requests.append(match[0].decode())
                        proxy.before_request(match[0].decode())
                key.data.sendall(data)


@contextmanager
def run_s3_server():
    """Yield a server with the bucket `team`."""
    with tempfile.TemporaryDirectory() as directory:  # Short, since it holds Unix sockets.
        server = S3Server(Path(directory))
        threading.Thread(target=server.proxy.serve_forever, daemon=True).start()
        try:
            server.start()
            yield server
        finally:
            if server.process:
                server.kill()
            server.proxy.shutdown()
            server.proxy.server_close()
