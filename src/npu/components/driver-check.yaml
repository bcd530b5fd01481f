# Runs on a node that is due for another driver. It is ready while the node has a usable package.
name: npu-driver-check
podLabels: {app: npu-driver-check}
images:
  main: hub.oepkgs.net/openfuyao/busybox:1.36.1
pod:
  hostPID: true
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
initContainers:
  - {name: check, image: main, command: ["@host", "@replace-driver", check]}
container:
  name: checked
  command: ["@idle"]
  env:
    - {name: HOST_DRIVER_SOURCE_PATH, value: /tmp/driver_pkg}
  # The package may go while the node waits for its turn or its jobs.
  readinessProbe:
    exec:
      command: ["@host", "@replace-driver", find]
    timeoutSeconds: 5
    failureThreshold: 1
