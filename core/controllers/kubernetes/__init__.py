"""The HorizontalPodAutoscaler of Kubernetes 1.36, and KEDA 2.20."""
