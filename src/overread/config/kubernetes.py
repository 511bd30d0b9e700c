"""The `[kubernetes]` table and each model's `pod`, and the pods that they describe."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from overread.config.section import Count, Section

PodSpec = dict[str, Any]
# The images' own user.
_USER = 10001
_CA_FOLDER = "/etc/overread-ca"


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("should be an absolute path in the pod")
    return path


Quantity = Annotated[str, BeforeValidator(str), Field(pattern=r"^\d+(\.\d+)?(m|[KMGT]i?)?$")]
Size = Annotated[str, Field(pattern=r"^\d+(\.\d+)?[MGT]i?$")]


class VolumeMount(Section):
    claim: str
    path: Annotated[str, AfterValidator(_absolute)]


class Toleration(Section):
    key: str | None = None
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None


class Pod(Section):
    """What one model's scoring pods ask for."""

    image: str | None = None
    gpus: Annotated[int, Field(strict=True, ge=0)] | None = None
    cpus: Quantity = "2"
    memory: Size = "16Gi"
    shared_memory: Size = "2Gi"
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()
    shard_cost: Count = 200_000


class Cluster(Section):
    image: str
    stage_image: str | None = None
    stages: Literal["score", "all"] = "score"
    namespace: str = "overread"
    service_account: str = "overread-pod"
    gpu_pool: str = "overread_gpus"
    max_gpus: Count = 1
    gpu_resource: str = "nvidia.com/gpu"
    gpu_wait_hours: Annotated[float, Field(gt=0, le=24)] = 12
    deferrable: StrictBool = True
    stage_memory: Size = "6Gi"
    secrets: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    image_pull_secrets: tuple[str, ...] = ()
    ca_config_map: str | None = None
    model_cache: VolumeMount | None = None
    volumes: tuple[VolumeMount, ...] = ()

    def pod(self, arguments: Sequence[str], model: Pod | None = None, gpus: int = 0) -> PodSpec:
        """A pod that runs `overread ARGUMENTS`. `model` is given if it will load one."""
        wants = model or Pod(image=self.stage_image, memory=self.stage_memory)
        limits = {"memory": wants.memory, **({self.gpu_resource: str(gpus)} if gpus else {})}
        env = dict(self.env)
        # Each with where it is mounted, and whether it may be written.
        volumes: list[tuple[PodSpec, str, bool]] = [
            (
                {"emptyDir": {"medium": "Memory", "sizeLimit": wants.shared_memory}},
                "/dev/shm",
                True,
            ),
            ({"emptyDir": {}}, "/tmp", True),
            *((_claim(each, read_only=True), each.path, False) for each in self.volumes),
        ]
        if self.model_cache:
            volumes.append((_claim(self.model_cache), self.model_cache.path, True))
            env["HF_HOME"] = self.model_cache.path
        if self.ca_config_map:
            volumes.append(({"configMap": {"name": self.ca_config_map}}, _CA_FOLDER, False))
            env["AWS_CA_BUNDLE"] = f"{_CA_FOLDER}/ca.crt"
        container = {
            "name": "base",
            "image": wants.image or self.image,
            "command": ["overread"],
            "args": list(arguments),
            "env": [{"name": name, "value": value} for name, value in env.items()],
            # By reference, since Airflow logs the spec.
            "envFrom": [{"secretRef": {"name": name}} for name in self.secrets],
            "resources": {"requests": {"cpu": wants.cpus, **limits}, "limits": limits},
            "volumeMounts": [
                {"name": f"volume-{n}", "mountPath": path, "readOnly": not is_written}
                for n, (_, path, is_written) in enumerate(volumes)
            ],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"namespace": self.namespace, "labels": {"app": "overread"}},
            "spec": {
                "containers": [container],
                "restartPolicy": "Never",
                "serviceAccountName": self.service_account,
                "automountServiceAccountToken": False,
                "enableServiceLinks": False,
                "imagePullSecrets": [{"name": name} for name in self.image_pull_secrets],
                "nodeSelector": wants.node_selector,
                "tolerations": [each.model_dump(exclude_none=True) for each in wants.tolerations],
                # Time to finish a forward pass and save.
                "terminationGracePeriodSeconds": 120,
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": _USER,
                    "runAsGroup": _USER,
                    "fsGroup": _USER,
                    # Or the model cache would be walked at each pod's start.
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "volumes": [{"name": f"volume-{n}", **each[0]} for n, each in enumerate(volumes)],
            },
        }


def _claim(volume: VolumeMount, *, read_only: bool = False) -> PodSpec:
    # The kubelet would give every file of a writable claim to the pod's group.
    return {"persistentVolumeClaim": {"claimName": volume.claim, "readOnly": read_only}}
