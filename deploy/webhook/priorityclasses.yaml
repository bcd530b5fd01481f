# openFuyao's names and values. preemptionPolicy is immutable, so it is left out: these then apply
# over existing classes whichever policy they have. Pods get the first two only with
# --level-priorities, or by naming them.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: priority-hls
value: 10000
description: Highly latency-sensitive pods, whose requests are never lent out.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: priority-ls
value: 1000
description: Latency-sensitive pods, whose unused requests are lent out.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: priority-be
value: -1000
description: Best-effort pods, which run on what the others leave.
