"""What `overread doctor` asks of the cluster, as whoever this process is logged in as."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import urllib3

from overread.config.kubernetes import Cluster, PodSpec
from overread.core.errors import UsageError, one_line, require

# All that KubernetesPodOperator needs, and all that infra/rbac.yaml grants.
RIGHTS = {
    "pods": ("create", "get", "list", "watch", "patch", "delete"),
    "pods/log": ("get",),
    "events": ("list", "watch"),
}
_TIMEOUT_S = 15


def rights(cluster: Cluster) -> str:
    lacking = []
    with _api() as (client, api):
        for name, verb in ((name, verb) for name, verbs in RIGHTS.items() for verb in verbs):
            resource, _, part = name.partition("/")
            asked = {"namespace": cluster.namespace, "resource": resource, "verb": verb}
            review = client.AuthorizationV1Api(api).create_self_subject_access_review(
                {"spec": {"resourceAttributes": {**asked, "subresource": part}}},
                _request_timeout=_TIMEOUT_S,
            )
            if not review.status.allowed:
                lacking.append(f"{verb} {name}")
    if lacking:
        raise UsageError(
            f"may not {', '.join(lacking)} in {cluster.namespace}; apply infra/rbac.yaml, and bind"
            " its role to Airflow's service account"
        )
    return f"may launch, watch and delete pods in {cluster.namespace}"


def admission(cluster: Cluster, spec: PodSpec) -> str:
    pod = {**spec, "metadata": {**spec["metadata"], "generateName": "overread-doctor-"}}
    with _api() as (client, api):
        client.CoreV1Api(api).create_namespaced_pod(
            cluster.namespace, pod, dry_run="All", _request_timeout=_TIMEOUT_S
        )
    return "the API server would admit it"


@contextmanager
def _api() -> Iterator[tuple[Any, Any]]:
    require("kubernetes", "kubernetes")
    from kubernetes import client, config

    file = Path(os.environ.get("KUBECONFIG") or "~/.kube/config").expanduser()
    settings = client.Configuration()
    try:
        if "KUBECONFIG" in os.environ or file.exists():
            config.load_kube_config(str(file), client_configuration=settings)
        else:
            config.load_incluster_config(settings)
        settings.retries = 0
        yield client, client.ApiClient(settings)
    except config.ConfigException as error:
        raise UsageError(
            f"no cluster is configured ({one_line(error)}); set KUBECONFIG, or run this in"
            " Airflow's own pod"
        ) from None
    except client.ApiException as error:
        message = (
            json.loads(body).get("message") if "{" in (body := str(error.body)) else error.reason
        )
        raise UsageError(f"{message}; apply infra/rbac.yaml, and check [kubernetes]") from None
    except urllib3.exceptions.HTTPError as error:
        raise UsageError(
            f"{settings.host} does not answer ({type(error).__name__}); check KUBECONFIG"
        ) from None
