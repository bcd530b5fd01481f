#!/bin/bash
# Starts what Spark asks of its image, which the pyspark package has no script for.
set -eu

if [[ $1 == driver ]]; then
  # The test's cluster has no DNS, so addresses stand in for both Services.
  exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \
    --conf "spark.driver.host=${SPARK_DRIVER_BIND_ADDRESS:?}" \
    --conf "spark.kubernetes.driver.master=https://${KUBERNETES_SERVICE_HOST:?}" "${@:2}"
fi

options=()
for name in "${!SPARK_JAVA_OPT_@}"; do
  options+=("${!name}")
done
exec java "${options[@]}" "-Xmx${SPARK_EXECUTOR_MEMORY:?}" -cp "$SPARK_HOME/jars/*" \
  org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
  --driver-url "${SPARK_DRIVER_URL:?}" --app-id "${SPARK_APPLICATION_ID:?}" \
  --executor-id "${SPARK_EXECUTOR_ID:?}" --cores "${SPARK_EXECUTOR_CORES:?}" \
  --hostname "${SPARK_EXECUTOR_POD_IP:?}" --podName "${SPARK_EXECUTOR_POD_NAME:?}" \
  --resourceProfileId "${SPARK_RESOURCE_PROFILE_ID:?}"
