"""Runs the scenarios whose names contain one of the arguments, or all scenarios if there are none."""

import subprocess
import sys
import time
import traceback
from pathlib import Path

from . import (
    daemonset,
    deployment,
    guide,
    image,
    injection,
    injection_admission,
    jvm,
    kube,
    platform_values,
    prometheus,
    sidecar_errors,
    spark,
)

SCENARIOS = [
    image.test_image_contains_only_the_binary,
    image.test_image_keeps_the_code_of_optional_features_together,
    spark.test_spark_with_chart_delivers_every_pause_and_alerts,
    spark.test_spark_with_plain_files_survives_a_killed_sidecar,
    spark.test_spark_executors_that_end_before_their_first_scrape_are_counted,
    deployment.test_deployment_counts_across_restart_and_deletion,
    daemonset.test_daemonset_counts_across_rotations_and_restarts,
    sidecar_errors.test_failing_sidecar_does_not_block_the_job,
    platform_values.test_platform_values_give_a_restricted_guaranteed_pod_with_tls,
    injection_admission.test_injection_admits_every_pod_shape,
    injection_admission.test_injection_applies_chart_values_and_needs_the_pull_secret,
    injection.test_injected_deployment_counts_only_its_own_jvm_beside_an_exec_probe,
    injection.test_injected_short_lived_jvm_with_an_exec_probe_is_counted,
    injection.test_injected_spark_job_delivers_every_pause,
    injection.test_injected_pod_with_otlp_ends_without_waiting_for_a_scrape,
    guide.test_spark_guide_commands_print_the_documented_output,
]


def print_diagnostics() -> None:
    subprocess.run(["kubectl", "get", "pods,events", "--all-namespaces"], check=False)
    for log in sorted([*kube.WORK_DIRECTORY.glob("*.log"), *Path("/var/log/pods").glob("*/*/*.log")]):
        subprocess.run(["tail", "--verbose", "--lines=15", log], check=False)


def main(names: list[str]) -> int:
    selected = [scenario for scenario in SCENARIOS if not names or any(name in scenario.__name__ for name in names)]
    assert selected, f"choose from {[scenario.__name__ for scenario in SCENARIOS]}"
    prometheus.start_server()
    kube.install_operator_crds()
    jvm.build_image()
    failure_count = 0
    for scenario in selected:
        print(scenario.__name__)
        start_time = time.monotonic()
        try:
            scenario()
            print(f"  ok after {time.monotonic() - start_time:.0f} s")
        except (AssertionError, LookupError, OSError, ValueError, subprocess.SubprocessError):
            traceback.print_exc()
            print_diagnostics()
            print(f"  FAILED: {scenario.__name__}")
            failure_count += 1
    print(f"{len(selected) - failure_count} passed, {failure_count} failed")
    return int(failure_count > 0)


sys.exit(main(sys.argv[1:]))
