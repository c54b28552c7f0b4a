"""The image in which the tests' JVMs run. The JDK, Spark and /usr are the machine's, mounted into the pod."""

import os
import shutil
from pathlib import Path

from .kube import ROOT, WORK_DIRECTORY, Json, run_command

IMAGE = "localhost/jvm:test"
SPARK_HOME = Path(os.environ["SPARK_HOME"])
JDK = Path(os.environ["JDK_PREFIX"])
JAVA_HOME = (JDK / "bin/javac").resolve().parents[1]
JDK8_JAVA = Path(os.environ["JDK8_PREFIX"], "bin/java")
# The programs, and the files that tell them to stop.
PROGRAM_DIRECTORY = WORK_DIRECTORY / "programs"
JAR = PROGRAM_DIRECTORY / "programs.jar"
MOUNTS = {"usr": Path("/usr"), "jdk": JDK, "spark": SPARK_HOME, "programs": PROGRAM_DIRECTORY}


def build_image() -> None:
    sources = ROOT / "tests/cluster/jvm"
    classes = WORK_DIRECTORY / "classes"
    root = WORK_DIRECTORY / "root"
    for directory in (PROGRAM_DIRECTORY, classes, root / "etc", root / "tmp"):
        directory.mkdir(parents=True)
    run_command(
        JAVA_HOME / "bin/javac", "-proc:none", "-cp", f"{SPARK_HOME}/jars/*", "-d", classes, *sources.glob("*.java")
    )
    run_command(JAVA_HOME / "bin/jar", "cf", JAR, "-C", classes, ".")

    (root / "tmp").chmod(0o1777)
    (root / "etc/passwd").write_text("spark:x:185:185::/tmp:/bin/sh\n")
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy(sources / "entrypoint", root)
    buildah = [
        "buildah",
        f"--root={WORK_DIRECTORY}/store",
        f"--runroot={WORK_DIRECTORY}/store-run",
        "--storage-driver=vfs",
    ]
    container = run_command(*buildah, "from", "scratch").strip()
    run_command(*buildah, "add", container, root, "/")
    environment = ["--env=PATH=/usr/bin", f"--env=JAVA_HOME={JAVA_HOME}", f"--env=SPARK_HOME={SPARK_HOME}"]
    entry = ['--entrypoint=["/entrypoint"]', "--user=185:185", "--workingdir=/tmp"]
    run_command(*buildah, "config", *environment, *entry, container)
    run_command(*buildah, "commit", container, f"docker-archive:{WORK_DIRECTORY}/jvm.tar:{IMAGE}")
    run_command("ctr", "--namespace=k8s.io", "images", "import", WORK_DIRECTORY / "jvm.tar")


def configure_collect_container(pod_spec: Json, stop_file: Path, *options: str) -> None:
    """Makes the pod's first container run Collect.java."""
    container = pod_spec["containers"][0]
    container["image"] = IMAGE
    container["command"] = [f"{JAVA_HOME}/bin/java", "-Xmx32m", *options, "-cp", str(JAR), "Collect", str(stop_file)]
    for name, path in MOUNTS.items():
        container["volumeMounts"].append({"name": name, "mountPath": str(path), "readOnly": True})
        pod_spec["volumes"].append({"name": name, "hostPath": {"path": str(path)}})
