apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  annotations:
    example.com/webhook: not-for-sharing
spec:
  scaleTargetRef:
    name: worker
  maxReplicaCount: 40
  cooldownPeriod: 600
  triggers:
  - type: rabbitmq
    metadata:
      host: amqp://worker:not-for-sharing@broker.example:5672
      queueName: jobs
      mode: QueueLength
      value: '25'
  - type: cron
    metadata:
      timezone: Europe/Paris
      start: 0 8 * * 1-5
      end: 0 18 * * 1-5
      desiredReplicas: "4"
  - type: prometheus
    name: requests
    metadata:
      serverAddress: https://user:not-for-sharing@prometheus.example
      customHeaders: Authorization=not-for-sharing
      threshold: "2.5"
      ignoreNullValues: "false"
      query: |
        sum(rate(jobs_total[2m]))  # not-for-sharing
