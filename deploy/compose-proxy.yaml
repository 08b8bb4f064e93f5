# After compose.yaml, where a proxy on this machine ends TLS. The gateway then needs no certificate.
services:
  gateway:
    environment:
      STILLWATCH_TLS_PROXY: "true"
      STILLWATCH_TLS_CERT: !reset null
      STILLWATCH_TLS_KEY: !reset null
    secrets: !reset []
    # Keys cross these ports in the clear, so they stay on loopback whatever PUBLISH_ON says.
    ports: !override ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
