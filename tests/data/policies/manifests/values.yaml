replicaCount: 1
image:
  repository: registry.example/shop/checkout
podAnnotations:
  release: "{{ .Release.Name }}"
databasePassword: not-for-sharing
resources:
  requests:
    cpu: 250m

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 100
  targetCPUUtilizationPercentage: 80
  # targetMemoryUtilizationPercentage: 80

nodeSelector: {}
