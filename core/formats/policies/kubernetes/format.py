"""Kubernetes' files."""

from core.controllers.kubernetes.policy import KubernetesPolicy
from core.formats.policies.format import Form, PolicyFormat
from core.formats.policies.kubernetes.editor import edit_manifests
from core.formats.policies.kubernetes.reader import read_all
from core.formats.policies.kubernetes.write import requirement, scaling_only, write_standalone

KUBERNETES = PolicyFormat[KubernetesPolicy](
    read=read_all,
    edit=edit_manifests,
    scaling_only=scaling_only,
    forms={
        "standalone": Form(
            "Standalone manifest",
            "yaml",
            "The autoscaler alone, in the current API version, without labels or annotations. A "
            "trigger has only what decides the count, so add its address and authentication.",
            write_standalone,
            requirement,
        )
    },
    renamed=lambda policy, name: policy.replace(name=name, target=policy.target.replace(name=name)),
    language="yaml",
    surroundings="Requests, partitions and the cluster's flags",
    absent="there is no HorizontalPodAutoscaler, ScaledObject or autoscaling block here.",
    advice="Load the manifest that has one. From a cluster: kubectl get hpa,scaledobject -o yaml",
)
