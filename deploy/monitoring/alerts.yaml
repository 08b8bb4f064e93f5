# `critical` means that a listed person could pass unnoticed right now.
groups:
  - name: stillwatch-services
    rules:
      - alert: StillwatchServiceDown
        expr: >-
          sum by (service) (stillwatch_ready) == 0
          or absent(stillwatch_ready{service="gateway"})
          or absent(stillwatch_ready{service="extractor"})
          or absent(stillwatch_ready{service="encoder"})
          or absent(stillwatch_ready{service="classifier"})
          or absent(stillwatch_ready{service="fusion"})
          or absent(stillwatch_ready{service="registry"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.service }} is ready.
          action: Mend NATS or the database first if they are alerting too; else read the service's log and its pods' events.

      - alert: StillwatchReplicaNotReady
        expr: up{job="stillwatch"} == 0 or stillwatch_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not been ready for 10 minutes."
          action: Read its log, where a `waiting` event names what it lacks.

      - alert: StillwatchReplicaRestarting
        expr: changes(process_start_time_seconds{job="stillwatch"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          action: If it was OOMKilled, raise its memory limit or add replicas or shards; else read its previous log.

      - alert: StillwatchNatsUnreachable
        expr: stillwatch_nats_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS."
          action: Check the NATS pods, and restart whatever started before the last change of password.

      - alert: StillwatchDatabaseDown
        expr: max(stillwatch_database_up) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No registry can reach the database.
          action: Check PostgreSQL and its free disk. Leave the extractors running, as they hold the faces that are waiting.

      - alert: StillwatchShardMissing
        expr: max(stillwatch_shards_missing) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: A shard has no replica, so no search can be answered.
          action: Find the classifier StatefulSet with no ready pod. Force-delete pods that are stuck on a lost node.

      - alert: StillwatchShardBehind
        expr: stillwatch_shard_revision < scalar(max(stillwatch_site_revision offset 2m))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is minutes behind the registry, and its searches wait for it to catch up."
          action: Let a bulk enrollment finish; otherwise read its log and check the database's load.

      - alert: StillwatchCallsFailing
        expr: >-
          sum by (service) (rate(stillwatch_calls_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (service) (rate(stillwatch_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls to the {{ $labels.service }} fail.
          action: Take a failed call's request_id from its log, and follow that through the other services' logs.

      - alert: StillwatchIdentifySlow
        expr: >-
          histogram_quantile(0.95, sum by (le) (rate(
          stillwatch_call_seconds_bucket{method="/stillwatch.v1.RecognitionService/Identify"}[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One Identify call in 20 takes over 2.5 s.
          action: Find the slow service on the dashboard, and give it more replicas, or more shards if it is the classifier.

  - name: stillwatch-cameras
    rules:
      - alert: StillwatchCameraDown
        expr: max by (camera) (stillwatch_camera_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }} sends no pictures.
          action: Run `stillwatch cameras` for the cause. If it is a timeout, check that the network policy `cameras` allows its address.

      - alert: StillwatchCameraBlind
        expr: max by (camera) (stillwatch_camera_usable_share) < 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Under a fifth of those who pass camera {{ $labels.camera }} show a usable face.
          action: Check its focus, lighting, angle and rotation, or zoom in.

      - alert: StillwatchCameraLagging
        expr: max by (camera) (stillwatch_camera_lag_seconds) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.camera }} is over 2 s behind.
          action: Add extractors if their CPU is high; otherwise check the network to the camera.

      - alert: StillwatchCameraDroppingFrames
        expr: >-
          sum by (camera) (rate(stillwatch_camera_dropped_frames_total[5m]))
          / sum by (camera) (rate(stillwatch_camera_frames_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of camera {{ $labels.camera }}'s frames are dropped for lack of CPU.
          action: Raise the extractors' maxReplicas or add nodes, or lower the camera's resolution.

      - alert: StillwatchFacesWaiting
        expr: max by (camera) (stillwatch_camera_waiting_faces) > 50
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.camera }}'s faces are waiting to be judged, so its alerts are late.
          action: Mend any service that is down, or add encoders. Restarting the extractor would lose these faces.

      - alert: StillwatchFacesLost
        expr: sum by (camera) (increase(stillwatch_camera_lost_faces_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Faces from camera {{ $labels.camera }} were given up unjudged.
          action: End the outage, then pass the camera's own recording of that time to `stillwatch screen`.

  - name: stillwatch-receivers
    rules:
      - alert: StillwatchReceiverStuck
        expr: max by (receiver) (stillwatch_receiver_wait_seconds) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An event has waited over 5 minutes for the receiver {{ $labels.receiver }}.
          action: Run `stillwatch receivers list` for the cause. If it is a timeout, check that a network policy lets the registry reach it.
