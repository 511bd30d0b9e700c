"""A stand-in for a node and its scheduler. It runs each pod's exact command as a process.

A process has the pod's environment and nothing of the tests', bar what an image would supply. It
gets an empty home, so that no pod can lean on another's disk. Nothing is mounted.
"""

import base64
import os
import signal
import ssl
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.deployment.cluster import NAMESPACE
from tests.servers import HOST, Server

NAME, PODS = "stand-in", f"/namespaces/{NAMESPACE}/pods"


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def gpus(pod):
    return int(pod["spec"]["containers"][0]["resources"]["limits"].get("nvidia.com/gpu", 0))


class Node:
    def __init__(self, cluster, folder):
        self.folder = folder
        self._api = cluster.http
        # Every pod that was ever seen, and the process of each that was started.
        self.pods, self.processes = {}, {}
        self.has_gpus, self.most_gpus_asked = True, 0
        self._stopping, self._ended = threading.Event(), set()
        self._seen = {}
        self._logs = ThreadingHTTPServer((HOST, 0), self._log_handler())
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.folder / "public.crt", cluster.folder / "private.key")
        self._logs.socket = tls.wrap_socket(self._logs.socket, server_side=True)
        status = {
            "addresses": [{"type": "InternalIP", "address": HOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._logs.server_port}},
        }
        self._call("POST", "/nodes", {"metadata": {"name": NAME}, "status": status})
        for work in (self._logs.serve_forever, self._watch):
            threading.Thread(target=work, daemon=True).start()

    def running(self, stage):
        return [
            name
            for name, server in list(self.processes.items())
            if server.command[2] == stage and server.process.poll() is None
        ]

    def stop(self):
        self._stopping.set()
        self._logs.shutdown()
        for server in list(self.processes.values()):
            server.kill()
        self._call("DELETE", f"{PODS}?gracePeriodSeconds=0")
        self._call("DELETE", f"/nodes/{NAME}")

    def _call(self, method, path, body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}"}
        return (
            self._api.request(method, f"/api/v1{path}", json=body, headers=headers)
            .raise_for_status()
            .json()
        )

    def _watch(self):
        while not self._stopping.wait(0.2):
            pods = self._call("GET", PODS)["items"]
            live = [pod for pod in pods if pod["metadata"]["name"] not in self._ended]
            self.most_gpus_asked = max(self.most_gpus_asked, sum(map(gpus, live)))
            for pod in pods:
                # It can be deleted or changed between the listing and the call.
                with suppress(httpx.HTTPStatusError):
                    self._tend(pod["metadata"]["name"], pod)

    def _tend(self, name, pod):
        self.pods.setdefault(name, pod)
        is_deleted = "deletionTimestamp" in pod["metadata"]
        if name not in self.processes:
            if not is_deleted and (self.has_gpus or not gpus(pod)):
                self._start(name, pod)
        elif (code := self.processes[name].process.poll()) is None:
            self.stamped_lines(name)
            if is_deleted:
                self.processes[name].process.send_signal(signal.SIGTERM)
        elif name not in self._ended:
            ending = {"exitCode": code if code >= 0 else 128 - code, "finishedAt": now()}
            self._report(name, pod, "Failed" if code else "Succeeded", {"terminated": ending})
            self._ended.add(name)
        elif is_deleted:
            self._call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def _start(self, name, pod):
        binding = {"metadata": {"name": name}, "target": {"name": NAME}}
        self._call("POST", f"{PODS}/{name}/binding", binding)
        (container,) = pod["spec"]["containers"]
        (home := self.folder / name).mkdir()
        env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": home, "TMPDIR": home}
        for source in container.get("envFrom", ()):
            secrets = f"/namespaces/{NAMESPACE}/secrets"
            secret = self._call("GET", f"{secrets}/{source['secretRef']['name']}")
            env |= {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        env |= {each["name"]: each["value"] for each in container.get("env", ())}
        command = [*container["command"], *container["args"]]
        self.processes[name] = Server(command, self.folder / f"{name}.log", env, cwd=home)
        self._report(name, pod, "Running", {"running": {"startedAt": now()}})

    def _report(self, name, pod, phase, state):
        image = pod["spec"]["containers"][0]["image"]
        container = {"name": "base", "image": image, "imageID": image, "restartCount": 0}
        container |= {"ready": phase == "Running", "state": state}
        status = {"phase": phase, "containerStatuses": [container]}
        self._call("PATCH", f"{PODS}/{name}/status", {"status": status})

    def stamped_lines(self, name):
        """Each whole line of a pod's log, after the time when it was first seen."""
        lines = self.processes[name].log.read_text(errors="replace").split("\n")[:-1]
        return [
            (*self._seen.setdefault((name, number), (time.time(), now())), line)
            for number, line in enumerate(lines)
        ]

    def _log_handler(self):
        node = self

        class Logs(BaseHTTPRequestHandler):
            """What the API server asks a kubelet for, at /containerLogs/NAMESPACE/POD/CONTAINER."""

            def do_GET(self):
                url = urlsplit(self.path)
                name = url.path.split("/")[3]
                self.send_response(200)
                self.end_headers()
                while "follow=true" in url.query and node.processes[name].process.poll() is None:
                    time.sleep(0.2)
                since = time.time() - float(dict(parse_qsl(url.query)).get("sinceSeconds", "inf"))
                for seen, stamp, line in node.stamped_lines(name):
                    if seen >= since:
                        prefix = f"{stamp} " * ("timestamps=true" in url.query)
                        self.wfile.write(f"{prefix}{line}\n".encode())

            def log_message(self, *_):
                pass

        return Logs
