#!/usr/bin/env bash
# image.sh ARCHIVE LINES: packs Spark, Java and Python as registry.example/spark. Its job is Spark's
# own word count, and its input has LINES lines: `all`, and in turn one of `w0` to `w9`.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/e2e/node/lib.sh
source "$here/../node/lib.sh"
readonly archive=$1 lines=$2 python=/usr/bin/python3

cd "$(mktemp -d)"
copy_busybox root
copy_java "$PWD/root" java.se,jdk.crypto.ec,jdk.incubator.vector,jdk.management,jdk.net,jdk.security.auth,jdk.unsupported,jdk.zipfs
copy_program root /bin/bash /bin/bash
copy_program root "$python" "$python"
library=$("$python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
mkdir -p root/{etc,opt/jobs,opt/spark,"$library"}
mkdir -m 1777 root/tmp
cp -r "$library"/. "root/$library"
for module in "$library"/lib-dynload/*.so; do
  copy_program root "$module" "$module"
done
# The native code in Spark's jars still links to these.
libc=$(ldd /bin/bash | grep -o '/[^ ]*/libc\.so\.6')
cp "${libc%/*}"/lib{dl.so.2,pthread.so.0,rt.so.1} "root${libc%/*}"
ln -s /bin/busybox root/usr/bin/env
echo root:x:0:0::/:/bin/sh >root/etc/passwd

cp -r "$SPARK_HOME"/{bin,jars,python} root/opt/spark
install "$here/entrypoint.sh" root/opt
cp "$SPARK_HOME/examples/src/main/python/wordcount.py" root/opt/jobs/report.py
seq "$lines" | awk '{ print "all w" $1 % 10 }' >root/opt/jobs/words
environment='["PATH=/bin:/usr/bin:/java/bin","JAVA_HOME=/java","SPARK_HOME=/opt/spark","SPARK_SCALA_VERSION=2.13"]'
pack root registry.example/spark:latest '{"Env":'"$environment"',"Entrypoint":["/opt/entrypoint.sh"]}' "$archive"
