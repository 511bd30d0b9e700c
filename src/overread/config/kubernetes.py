"""Declare the `[kubernetes]` table and each model's `pod`, and build the pods they describe."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from overread.config.section import Count, Section

PodSpec = dict[str, Any]
# Set in a pod that was given GPUs, so that it fails if it cannot see them.
GPUS_VARIABLE = "OVERREAD_GPUS"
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
    """A PersistentVolumeClaim."""
    path: Annotated[str, AfterValidator(_absolute)]
    """Its absolute path in the pod."""


class Toleration(Section):
    key: str | None = None
    """The taint's key."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """How the taint is matched."""
    value: str | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect."""


class Pod(Section):
    """What one model's scoring pods ask for."""

    image: str | None = None
    """An image in place of the one under `[kubernetes]`."""
    gpus: Annotated[int, Field(strict=True, ge=0)] | None = None
    """How many GPUs. Default: 1 if the pod loads weights, else 0. The built-in back end uses 1."""
    cpus: Quantity = "2"
    """The CPU request."""
    memory: Size = "16Gi"
    """The memory request and limit."""
    shared_memory: Size = "2Gi"
    """The size of `/dev/shm`."""
    node_selector: dict[str, str] = Field(default_factory=dict)
    """Labels that the node must have."""
    tolerations: tuple[Toleration, ...] = ()
    """Taints that the node may have."""
    runtime_class_name: str | None = None
    """A RuntimeClass, such as `nvidia` where that is not the nodes' default runtime."""
    shard_cost: Count = 200_000
    """The most work for one pod, counting 1 for each unanswered statement and 100 for a picture."""


class Cluster(Section):
    image: str
    """The scoring image."""
    stage_image: str | None = None
    """An image for the pods that load no model."""
    stages: Literal["score", "all"] = "score"
    """`score` runs scoring, training, segmenting and judging in pods, and `all` every stage."""
    namespace: str = "overread"
    """The pods' namespace."""
    service_account: str = "overread-pod"
    """The pods' account."""
    gpu_pool: str = "overread_gpus"
    """The Airflow pool that has a slot for each GPU."""
    max_gpus: Count = 1
    """The number of slots in `gpu_pool`."""
    gpu_resource: str = "nvidia.com/gpu"
    """The cluster's name for a GPU."""
    gpu_wait_hours: Annotated[float, Field(gt=0, le=24)] = 12
    """How long a pod may wait for a node."""
    deferrable: StrictBool = True
    """Whether the triggerer watches the pods, so that no worker is held."""
    stage_memory: Size = "6Gi"
    """The memory of a pod that loads no model."""
    secrets: tuple[str, ...] = ()
    """Secrets whose keys become variables, such as the S3 keys and `HF_TOKEN`."""
    env: dict[str, str] = Field(default_factory=dict)
    """Variables that are not secret."""
    image_pull_secrets: tuple[str, ...] = ()
    """Secrets for pulling the images."""
    ca_config_map: str | None = None
    """A ConfigMap whose `ca.crt` is the S3 server's CA."""
    model_cache: VolumeMount | None = None
    """A volume for downloaded weights. Pods on several nodes need ReadWriteMany."""
    volumes: tuple[VolumeMount, ...] = ()
    """Volumes to mount read-only."""

    def pod(self, arguments: Sequence[str], model: Pod | None = None, gpus: int = 0) -> PodSpec:
        """Build a pod that runs `overread ARGUMENTS`. `model` is given if it will load one."""
        wants = model or Pod(image=self.stage_image, memory=self.stage_memory)
        limits = {"memory": wants.memory, **({self.gpu_resource: str(gpus)} if gpus else {})}
        env = self.env | ({GPUS_VARIABLE: str(gpus)} if gpus else {})
        runtime = wants.runtime_class_name
        # Each with where it is mounted, and whether it may be written.
        volumes: list[tuple[PodSpec, str, bool]] = [
            (
                {"emptyDir": {"medium": "Memory", "sizeLimit": wants.shared_memory}},
                "/dev/shm",
                True,
            ),
            ({"emptyDir": {}}, "/tmp", True),
            *((_claim(mount, read_only=True), mount.path, False) for mount in self.volumes),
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
                "tolerations": [
                    toleration.model_dump(exclude_none=True) for toleration in wants.tolerations
                ],
                **({"runtimeClassName": runtime} if runtime else {}),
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
                "volumes": [
                    {"name": f"volume-{n}", **volume[0]} for n, volume in enumerate(volumes)
                ],
            },
        }


def _claim(volume: VolumeMount, *, read_only: bool = False) -> PodSpec:
    # The kubelet would give every file of a writable claim to the pod's group.
    return {"persistentVolumeClaim": {"claimName": volume.claim, "readOnly": read_only}}
