# The work is all computation, so CPU follows the load. A Deployment that has an autoscaler sets no
# `replicas`, which each apply would put back.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: any}
spec:
  minReplicas: 2
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
