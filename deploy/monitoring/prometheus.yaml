# For a Prometheus in the cluster that may list the pods of the namespace `stillwatch`.
# The rules and the dashboard need only job="stillwatch", and each service's name in `service`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: stillwatch
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [stillwatch]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded, action: drop}
      - {source_labels: [__meta_kubernetes_pod_label_stillwatch_service], target_label: service}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
