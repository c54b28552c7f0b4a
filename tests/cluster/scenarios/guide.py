"""The commands of docs/guides/spark-on-kubernetes.md."""

import os
import subprocess

from . import jvm
from .kube import ROOT, WORK_DIRECTORY
from .spark import list_cluster_settings


def test_spark_guide_commands_print_the_documented_output() -> None:
    """Sets the variables that the guide leaves to its reader, with the test's images and job."""
    config_directory = WORK_DIRECTORY / "guide-config"
    config_directory.mkdir()
    defaults = "".join(f"spark.{setting}\n" for setting in list_cluster_settings())
    (config_directory / "spark-defaults.conf").write_text(defaults)
    environment = os.environ | {
        "REGISTRY": "localhost",
        "SPARK_IMAGE": jvm.IMAGE,
        "JOB_CLASS": "Churn",
        "JOB_JAR": f"local://{jvm.JAR}",
        "JOB_ARGUMENT": str(jvm.PROGRAM_DIRECTORY / "guide"),
        "JAVA_HOME": str(jvm.JAVA_HOME),
        "SPARK_CONF_DIR": str(config_directory),
        "PATH": f"{jvm.SPARK_HOME}/bin:{os.environ['PATH']}",
    }
    command = ["tests/guides/run-commands", "docs/guides/spark-on-kubernetes.md", "cluster"]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
