# A job that only asks for a chip. Admission adds the scheduler, the runtime class and the kind of
# server. On an Atlas inference card, ask for huawei.com/Ascend310P.
apiVersion: batch/v1
kind: Job
metadata:
  name: first-npu-job
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: work
          # The runtime mounts npu-smi and the driver's libraries, which need glibc.
          image: ubuntu:22.04
          command: [npu-smi, info]
          env:
            - name: LD_LIBRARY_PATH
              value: /usr/local/Ascend/driver/lib64/common:/usr/local/Ascend/driver/lib64/driver
          resources:
            limits: {huawei.com/Ascend910: 1}
