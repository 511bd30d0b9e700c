"""A real kube-apiserver and etcd, with RBAC on and infra/rbac.yaml applied."""

import base64
import json
import ssl

import httpx
import yaml
from kubernetes import client, config, utils

from tests.servers import HOST, KEYS, Server, free_ports, program, self_signed
from tests.support import ROOT

NAMESPACE = "overread"


class Cluster:
    def __init__(self, folder):
        etcd, peer, port = free_ports(3)
        self.folder, self.url = self_signed(folder), f"https://{HOST}:{port}"
        (folder / "tokens.csv").write_text("admin-token,admin,1,system:masters\n")
        storage, peers = f"http://{HOST}:{etcd}", f"http://{HOST}:{peer}"
        etcd_options = {
            "data-dir": folder / "etcd",
            **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), storage),
            **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peers),
            "initial-cluster": f"default={peers}",
        }
        key = folder / "private.key"
        api_options = {
            "etcd-servers": storage,
            **dict.fromkeys(("bind-address", "advertise-address"), HOST),
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": folder / "public.crt",
            "tls-private-key-file": key,
            "authorization-mode": "RBAC",
            "token-auth-file": folder / "tokens.csv",
            "service-account-issuer": self.url,
            **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), key),
            "service-cluster-ip-range": "10.96.0.0/24",
            "kubelet-preferred-address-types": "InternalIP",
        }
        commands = {
            name: [program(name), *(f"--{key}={value}" for key, value in options.items())]
            for name, options in (("etcd", etcd_options), ("kube-apiserver", api_options))
        }
        self.servers = [Server(each, folder / f"{name}.log") for name, each in commands.items()]
        self.api = config.new_client_from_config_dict(self.kubeconfig("admin-token"))
        self.core = client.CoreV1Api(self.api)
        # Ready, and not merely answering: it makes its built-in roles after it starts to answer.
        trust = ssl.create_default_context(cafile=folder / "public.crt")
        login = {"Authorization": "Bearer admin-token"}
        self.http = httpx.Client(
            base_url=self.url, headers=login, verify=trust, trust_env=False, timeout=60
        )
        self.servers[1].until(lambda: self.http.get("/readyz").raise_for_status())
        objects = list(yaml.safe_load_all((ROOT / "infra/rbac.yaml").read_text()))
        utils.create_from_yaml(self.api, yaml_objects=objects)
        secret = {"metadata": {"name": "overread-s3"}, "stringData": KEYS}
        self.core.create_namespaced_secret(NAMESPACE, secret)

    def kubeconfig(self, token):
        authority = base64.b64encode((self.folder / "public.crt").read_bytes()).decode()
        server = {"server": self.url, "certificate-authority-data": authority}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": server}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }

    def login(self, account="overread-airflow", namespace="airflow"):
        """The path of a kubeconfig for a service account."""
        asked = {"spec": {"audiences": [], "expirationSeconds": 7200}}
        token = self.core.create_namespaced_service_account_token(account, namespace, asked)
        (path := self.folder / f"{account}.json").write_text(
            json.dumps(self.kubeconfig(token.status.token))
        )
        return path

    def evict(self, name):
        self.core.create_namespaced_pod_eviction(
            name, NAMESPACE, client.V1Eviction(metadata=client.V1ObjectMeta(name=name))
        )

    def stop(self):
        for server in self.servers:
            server.kill()
