apiVersion: v1
kind: List
items:
    -   apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: api}
        spec: &spec
            scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
            minReplicas: &floor 2
            maxReplicas: 20
            metrics:
                -   &cpu
                    type: Resource
                    resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}
            behavior:
                scaleUp: &gentle
                    policies:
                        -   {type: Pods, value: *floor, periodSeconds: 60}
                scaleDown: *gentle
    -   apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: search}
        spec:
            <<: *spec
            scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: search}
            metrics:
                -   *cpu
                -   type: External
                    external:
                        metric: {name: backlog, selector: {matchLabels: {queue: index}}}
                        target: {type: Value, value: 0.5}
