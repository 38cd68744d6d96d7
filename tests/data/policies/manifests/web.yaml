# A synthetic shop front.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: app
          image: web:1.4
          env:
            - {name: DATABASE_PASSWORD, value: not-for-sharing}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: 1, memory: 1Gi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
  namespace: shop
  annotations:
    example.com/webhook: not-for-sharing
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
  minReplicas: 3   # one in each zone
  maxReplicas: 30
  metrics:
    # Chosen after the café's launch.
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
    - type: Pods
      pods:
        metric:
          name: requests_per_second
        target:
          type: AverageValue
          averageValue: "250"
