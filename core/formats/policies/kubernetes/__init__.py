"""HorizontalPodAutoscalers and ScaledObjects, in manifests and in Helm's values."""
